"""What the viewer shows for a set of controls. It knows nothing of servers or browsers."""

import tempfile
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from geo_rom.cases.case import middle
from geo_rom.errors import InputError
from geo_rom.surrogate import output
from geo_rom.viz import wire
from geo_rom.viz.body import Body
from geo_rom.viz.cuts import AXES, KINDS, Cut, Scene
from geo_rom.viz.quantities import Channel, Comparison, channel_named, channels, limits, quietly
from geo_rom.viz.reference import generator_of

if TYPE_CHECKING:
    from geo_rom import MeshDataset, Surrogate
    from geo_rom.surrogate.bound import BoundSurrogate

_SIMULATED = ("truth", "error")


@dataclass(frozen=True, kw_only=True)
class Controls:
    """The state of one browser tab."""

    case: int
    values: list[float]
    """The parameters, in the order of the model's ranges."""
    time: float
    field: str
    quantity: str
    """A key of `COLOURS`."""
    mode: int
    """The basis function, counted from one."""
    cut: str
    axis: str
    share: float
    """Where the cut lies in its range, from 0 to 1."""


class Explorer:
    """Keeps the last geometries and cuts, so that a new time or μ costs one product."""

    def __init__(self, rom: "Surrogate", data: "MeshDataset | None" = None) -> None:
        if data is None and rom.shape is None:
            raise InputError("This model carries no mesh. Give a data folder too.")
        self.rom, self.data, self.record = rom, data, rom.record
        self._generator = generator_of(data) if data is not None and rom.shape is None else None
        self._comparison = lru_cache(2)(self._open_case)
        self._geometry = lru_cache(2)(self._build_geometry)
        self._scene = lru_cache(4)(self._cut)
        self._whole_range = lru_cache(16)(self._range_of_truth)
        self.names = list(self.record.ranges)
        self.cases = [list(middle(self.record.ranges).values())]
        """The parameters of each case."""
        if data is not None:
            self._comparison(0)
            own = map(data.parameters, range(len(data.cases)))
            self.cases = [self.record.vector(values, self.names).tolist() for values in own]

    def setup(self) -> dict[str, Any]:
        """What the page needs to build its controls."""
        record, schema = self.record, self.record.schema
        bound, body = self._geometry(0, self._xi(self.cases[0]))
        cut = Cut().settled(body)
        start = Controls(
            case=0,
            values=self.cases[0],
            time=record.times[-1],
            field=next(iter(schema.fields)),
            quantity="prediction",
            mode=1,
            cut=str(cut.kind),
            axis=str(cut.axis),
            share=0.5,
        )
        simulated, band = _SIMULATED * (self.data is not None), ["band"] * bool(self.rom.band)
        return {
            "controls": vars(start),
            "parameters": [
                {"name": name, "low": low, "high": high, "geometric": name in schema.geometric}
                for name, (low, high) in record.ranges.items()
            ],
            "cases": self.cases,
            "files": [] if self.data is None else [case.name for case in self.data.cases],
            "times": list(record.times) if schema.unsteady else [],
            "span": list(record.time_range),
            "fields": [channel.name for channel in channels(schema)],
            "quantities": ["prediction", *simulated, *band, "basis"],
            "modes": bound.basis().shape[-1],
            "cuts": list(KINDS[body.dimension]),
            "axes": [AXES[axis] for axis in body.domain.axes],
            "shapes": "carried" if self.rom.shape else "meshed" if self._generator else "listed",
            "palettes": wire.palettes(),
        }

    def frame(self, controls: Controls, known: str = "") -> dict[str, Any]:
        """The values to draw, and their geometry unless its key is the `known` one."""
        controls = self._allowed(controls)
        channel, xi = channel_named(self.record.schema, controls.field), self._xi(controls.values)
        (bound, body), quantity = self._geometry(controls.case, xi), controls.quantity
        values = self._values(controls, bound, channel)
        whole = []
        if self.data is not None and quantity in ("prediction", "truth"):
            whole = [self._whole_range(controls.case, channel)]
        cut = Cut(controls.cut, axis=controls.axis)
        low, high = whole[0] if whole and cut.kind == "isosurface" else cut.span(body, values)
        cut = replace(cut, at=float(np.clip(low + controls.share * (high - low), low, high)))
        if cut.kind == "isosurface":
            scene, key = cut.scene(body, values), repr(controls)
        else:
            scene, key = self._scene(body, cut), repr((controls.case, xi, cut))
        shown = scene.piece.sample(values)
        label = {
            "error": f"error in {channel.name}",
            "band": f"half-width of the band of {channel.name}",
            "basis": f"v{controls.mode} of {channel.name}" + "[0]" * (len(channel.columns) > 1),
        }.get(quantity, channel.label)
        time = f"t = {controls.time:.4g}" if self.record.schema.unsteady else ""
        title = [quantity.title(), time * (quantity != "basis"), scene.note]
        return {
            "key": key,
            "geometry": None if key == known else wire.geometry(scene),
            "values": wire.floats(shown),
            "range": limits(quantity, values if cut.kind == "isosurface" else shown, *whole),
            "quantity": quantity,
            "title": ", ".join(filter(None, title)),
            "label": label,
            "nodes": len(body.domain.nodes),
        }

    def download(self, controls: Controls) -> bytes:
        """The whole mesh as VTU, with every predicted field and the quantity that is shown."""
        controls = self._allowed(controls)
        bound, _ = self._geometry(controls.case, self._xi(controls.values))
        with quietly():
            mesh = bound.predict(*self._inputs(controls))
        if controls.quantity != "prediction":
            channel = channel_named(self.record.schema, controls.field)
            arrays = mesh.point_data if self.record.schema.location == "point" else mesh.cell_data
            arrays[f"{channel.name} {controls.quantity}"] = self._values(controls, bound, channel)
        with tempfile.TemporaryDirectory() as folder:
            output.write(mesh, Path(folder, "view.vtu"))
            return Path(folder, "view.vtu").read_bytes()

    def _allowed(self, controls: Controls) -> Controls:
        """Within the trained ranges or at the case, and at a simulated instant for the truth."""
        own = self.cases[controls.case]
        values = [
            value if value == simulated else float(np.clip(value, *ends))
            for value, simulated, ends in zip(
                controls.values, own, self.record.ranges.values(), strict=True
            )
        ]
        time = float(np.clip(controls.time, *self.record.time_range))
        if controls.quantity in _SIMULATED:
            if self.data is None or values != own:
                raise InputError("No simulation has these parameters. Choose a case.")
            times = self._comparison(controls.case).case.times
            time = float(times[abs(times - time).argmin()])
        return replace(controls, values=values, time=time)

    def _inputs(self, controls: Controls) -> tuple[dict[str, float], float | None]:
        parameters = dict(zip(self.names, controls.values, strict=True))
        return parameters, controls.time if self.record.schema.unsteady else None

    def _values(self, controls: Controls, bound: "BoundSurrogate", channel: Channel) -> np.ndarray:
        """[n] the quantity at all sites."""
        parameters, time = self._inputs(controls)
        if controls.quantity == "basis":
            return bound.basis()[:, channel.columns[0], controls.mode - 1].numpy()
        with quietly():
            if controls.quantity in _SIMULATED:
                comparison = self._comparison(controls.case)
                return comparison.three(comparison.step(time), channel)[controls.quantity]
            method = bound.band if controls.quantity == "band" else bound.values
            return channel.of(method(parameters, time)[0])

    def _xi(self, values: list[float]) -> tuple[float, ...]:
        return tuple(values[self.names.index(name)] for name in self.record.schema.geometric)

    def _open_case(self, case: int) -> Comparison:
        assert self.data is not None
        return Comparison(self.rom, self.data, case)

    def _build_geometry(self, case: int, xi: tuple[float, ...]) -> tuple["BoundSurrogate", Body]:
        if self.data is not None and xi == self._xi(self.cases[case]):
            return self._comparison(case).bound, self._comparison(case).body
        parameters = dict(zip(self.record.schema.geometric, xi, strict=True))
        if self.rom.shape is None and self._generator is None:
            raise InputError("There is no mesh of this shape. Choose one of the cases.")
        constants = self.record.schema.constants
        mesh = self._generator.shape(constants | parameters) if self._generator else None
        with quietly():
            bound = self.rom.bind(mesh, parameters)
        return bound, Body(bound.domain, bound.mesh)

    def _cut(self, body: Body, cut: Cut) -> Scene:
        return cut.scene(body, body.domain.weight)

    def _range_of_truth(self, case: int, channel: Channel) -> np.ndarray:
        """[2] over the whole run, so that a colour means one value while a slider moves."""
        comparison = self._comparison(case)
        steps = range(len(comparison.case.times))[:: -1 - len(comparison.case.times) // 64]
        live = comparison.bound.domain.weight > 0
        ends = [limits("truth", channel.of(comparison.truth(step))[live]) for step in steps]
        return np.array(limits("truth", np.array(ends)))
