"""Which part of a body is shown, and from where."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from geo_rom.errors import InputError
from geo_rom.viz.body import Body
from geo_rom.viz.pieces import Piece

KINDS = {
    0: ("surface", "slice", "clip"),
    1: ("surface", "clip"),
    2: ("surface", "slice", "clip", "isosurface"),
    3: ("slice", "clip", "isosurface", "surface", "inside"),
}
"""The cuts for cells of each dimension. The first is the default."""
AXES = ("x", "y", "z")
_SLAB = 0.05
OBLIQUE = Rotation.from_euler("ZX", [-18, 54], degrees=True).as_matrix().T
"""The `camera` for bodies in space: from the side of low y, and from above."""


@dataclass(frozen=True)
class Cut:
    """A "surface", the "inside" of its far walls, a "slice", a "clip" or an "isosurface".

    A slice or clip is across `axis`, by default a volume's thinnest, at the coordinate `at`.
    For an isosurface `at` is the value. Both default to the middle.
    """

    kind: str | None = None
    axis: str | None = field(default=None, kw_only=True)
    at: float | None = field(default=None, kw_only=True)

    def settled(self, body: Body) -> "Cut":
        """With the kind and the axis chosen for a body."""
        kinds, axes = KINDS[body.dimension], [AXES[axis] for axis in body.domain.axes]
        extent = np.ptp(body.bounds, axis=0)
        usual = AXES[2 - extent[::-1].argmin()] if len(axes) == 3 else axes[0]
        kind = self.kind or ("slice" if self.axis or self.at is not None else kinds[0])
        cut = replace(self, kind=kind, axis=self.axis or usual)
        for option, value, known in (("--cut", cut.kind, kinds), ("--axis", cut.axis, axes)):
            if value not in known:
                raise InputError(f"{option} is {value}. On this mesh, choose {', '.join(known)}.")
        return cut

    def span(self, body: Body, values: np.ndarray) -> tuple[float, float]:
        """The range of `at`, for a settled cut."""
        live = values[body.domain.weight > 0]
        ends = live if self.kind == "isosurface" else body.bounds[:, AXES.index(str(self.axis))]
        return float(ends.min()), float(ends.max())

    def scene(self, body: Body, values: np.ndarray) -> "Scene":
        """What to draw. `values` [n] shape an isosurface, and no other cut."""
        cut = self.settled(body)
        if cut.kind in ("surface", "inside"):
            return Scene(body, body.surface, hollow=cut.kind == "inside")
        low, high = cut.span(body, values)
        at = (low + high) / 2 if cut.at is None else cut.at
        if cut.kind == "isosurface":
            level = body.cells.section(body.cells.at_nodes(values) - at)
            return Scene(body, level, walls=True, note=f"isosurface at {at:.4g}")
        if not low <= at <= high:
            raise InputError(f"--at is {at:g}. Give a {cut.axis} from {low:g} to {high:g}.")
        # A plane in a flat end of the body would have no node below it.
        axis, plane = AXES.index(str(cut.axis)), max(at, low + 1e-6 * (high - low))
        height, note = body.cells.nodes[:, axis] - plane, f"{cut.axis} = {at:.4g}"
        if cut.kind == "clip":
            # The camera starts at low x and y and high z: the part on that side goes.
            kept = body.skin.below(height if axis == 2 else -height)
            piece = kept + body.cells.section(height) if body.dimension == 3 else kept
            return Scene(body, piece, note=f"clipped at {note}")
        if body.dimension == 0:
            slab = body.cells.below(abs(height) - _SLAB * (high - low))
            return Scene(body, slab, note=f"near {note}")
        return Scene(body, body.cells.section(height), walls=True, flat=True, note=f"slice {note}")


@dataclass(frozen=True, eq=False)
class Scene:
    """A coloured piece, within the outline of its body."""

    body: Body
    piece: Piece
    walls: bool = False
    """Whether the far side of the skin is drawn in grey behind it."""
    hollow: bool = False
    """Whether only the far side of the piece is drawn."""
    flat: bool = False
    note: str = ""

    @property
    def lit(self) -> bool:
        """Only shapes in space are shaded, so a plane's colours are exactly those of the bar."""
        return len(self.body.domain.axes) == 3 and not self.flat and self.piece.cells.shape[1] == 3


def camera(body: Body, look: str | None = None) -> np.ndarray:
    """[3, 3] the picture's right, up and outward directions: along an axis, or else from above."""
    if look not in (None, *AXES):
        raise InputError(f"--look is {look}. Choose x, y or z.")
    axes = body.domain.axes if look is None else [i for i in range(3) if AXES[i] != look]
    if len(axes) == 3:
        return OBLIQUE
    right, up = np.eye(3)[[axes[0], axes[1] if len(axes) == 2 else (axes[0] + 1) % 3]]
    return np.array([right, up, np.cross(right, up)])


def window(bodies: list[Body], frame: np.ndarray) -> np.ndarray:
    """[2, 3] the bodies' least and greatest coordinates in a camera's frame, with a margin."""
    seen = np.vstack([body.surface.points for body in bodies]) @ frame.T
    middle, extent = (seen.min(axis=0) + seen.max(axis=0)) / 2, np.ptp(seen, axis=0)
    size = extent[:2].max() or 1.0
    half = np.maximum(extent, size / 12) / 2 + 0.012 * size
    return np.array([middle - half, middle + half])
