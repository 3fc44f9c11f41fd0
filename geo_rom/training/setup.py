"""What a data set settles before training: ranges and the shared mesh."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.datasets.trajectory import Trajectory
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain
from geo_rom.models import Sizes
from geo_rom.models.shape import Shape
from geo_rom.surrogate import Surrogate
from geo_rom.surrogate.record import Record
from geo_rom.surrogate.ties import ties_of
from geo_rom.team import ALONE, Team
from geo_rom.training import pod, pretraining
from geo_rom.training.recipe import Recipe


@dataclass(frozen=True)
class Plan:
    """The cases to learn from, and all that is known of the model before it has weights."""

    train: MeshDataset
    val: MeshDataset
    sizes: Sizes
    record: Record
    shape: Shape | None
    team: Team

    @classmethod
    def of(
        cls,
        data: MeshDataset,
        recipe: Recipe,
        source: Surrogate | None,
        fraction: float,
        team: Team,
    ) -> "Plan":
        """Decide whether the basis is tied to a shared mesh, and check that the model applies."""
        train, val = data.split("train"), data.split("val")
        if not len(train):
            raise InputError("No case is in the train split. Mark some as train in cases.csv.")
        team = team.dealt(train.cases, val.cases)
        if len({team.owners[case.name] for case in train.cases}) < team.size:
            raise InputError(f"There are only {len(train.cases)} training cases. Use fewer ranks.")
        shape = shared_shape(train, team)
        # Features of a node's number say nothing of the nodes that a fraction hides.
        tied = shape is not None and recipe.architecture.reference_frequencies > 0 and fraction == 1
        tied &= source is None or source.record.topology is not None
        if recipe.architecture.model != "cga":
            pod.check([*train.cases, *val.cases], shape, fraction)
            tied = True
        elif tied:
            # Validation reads the basis by node number, so its cases need the same nodes.
            tied = _share_a_mesh([train.cases[0], *val.cases])
        sizes = Sizes.of(train, tied=tied)
        sizes = sizes if recipe.linear_parameters else replace(sizes, linear=())
        if source is not None:
            pretraining.check(source, sizes, recipe.architecture)
        return cls(train, val, sizes, record_of(train, val, team, tied=tied), shape, team)


def _share_a_mesh(cases: Sequence[Trajectory]) -> bool:
    return len({(case.topology, len(case.pos)) for case in cases}) == 1


def shared_shape(train: MeshDataset, team: Team = ALONE) -> Shape | None:
    """The mesh as a function of ξ, if the cases share one and ξ determines its nodes."""
    cases = train.cases
    if not _share_a_mesh(cases):
        return None
    first = team.own(cases)[0]

    def domain(number: int) -> Domain:
        """The cells are the same in every case, so only what moves comes from another rank."""
        case = [cases[number]]
        local = train.domain(number if team.own(case) else first)

        def received(array: np.ndarray) -> np.ndarray:
            return team.gather(case, lambda _: array)[0]

        nodes, pos, weight = map(received, (local.nodes, local.pos, local.weight))
        return replace(local, nodes=nodes, pos=pos, weight=weight)

    shape = Shape.fit(np.array([case.xi for case in cases]), domain)
    if shape is not None:
        shape.skeleton = train.skeleton(first)
    return shape


def record_of(train: MeshDataset, val: MeshDataset, team: Team, *, tied: bool) -> Record:
    """The record of a model that is yet to be trained."""
    schema, cases = train.schema, train.cases
    table = np.array([[*case.mu, *case.xi] for case in cases])
    bounds = zip(table.min(axis=0).tolist(), table.max(axis=0).tolist(), strict=True)
    record = Record(
        schema=schema,
        ranges=dict(zip(schema.physical + schema.geometric, bounds, strict=True)),
        times=_default_times([case.times for case in cases]),
        time_range=(min(float(c.times[0]) for c in cases), max(float(c.times[-1]) for c in cases)),
        topology=cases[0].topology if tied else None,
        seen={},
        ties=ties_of(schema.physical + schema.geometric, table),
        seed=train.seed,
    )
    seen = {"train": train, "val": val}
    return replace(record, seen={k: sorted(set(record.keys(v, team))) for k, v in seen.items()})


def _default_times(grids: list[np.ndarray]) -> tuple[float, ...]:
    """The longest time grid; or, where every case is one step, all their times."""
    longest = max(grids, key=len)
    return tuple((longest if len(longest) > 1 else np.unique(np.concatenate(grids))).tolist())


def joined(data: MeshDataset, *parts: MeshDataset) -> MeshDataset:
    """The view of `data` that holds the cases of some of its views."""
    names = {case.name for part in parts for case in part.cases}
    return data.select([case.name in names for case in data.cases])


def fingerprint(data: MeshDataset, team: Team = ALONE) -> str:
    """A digest of a data set's names, parameters, sizes and a sample of its values."""
    cases = data.cases

    def digest(number: int) -> np.ndarray:
        case = cases[number]
        rows = slice(None, None, max(1, len(case.pos) // 16))
        arrays = case.mu, case.xi, case.times, case.pos[rows], case.y[rows]
        return np.array(hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest())

    digests = [str(each) for each in team.gather(cases, digest)]
    return hashlib.sha256(repr((data.schema, data.linear, digests)).encode()).hexdigest()
