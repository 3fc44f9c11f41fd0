"""The processes that train together, and which of them reads which case."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, distributed

from geo_rom.datasets.trajectory import Trajectory


@dataclass(frozen=True)
class Team:
    """One rank's view of its team. All ranks must make the same calls of `gather` and `sum`."""

    rank: int = 0
    size: int = 1
    device: torch.device | str = "cpu"
    """Where the process group wants its tensors."""
    owners: Mapping[str, int] = field(default_factory=dict)
    """The rank for each case's name. Other cases are the first rank's."""

    def dealt(self, *parts: Sequence[Trajectory]) -> Self:
        """The team with the cases of each part dealt to its ranks in turn."""
        names = [dict.fromkeys(case.name for case in part) for part in parts]
        owners = {name: at % self.size for part in names[::-1] for at, name in enumerate(part)}
        return replace(self, owners=owners)

    def own(self, cases: Sequence[Trajectory]) -> list[int]:
        """The places of this rank's cases."""
        return [at for at, case in enumerate(cases) if self._owner(case) == self.rank]

    def gather(
        self, cases: Sequence[Trajectory], read: Callable[[int], np.ndarray]
    ) -> list[np.ndarray]:
        """`read(place)` for every case, which only the case's owner calls."""
        arrays = [read(at) for at in self.own(cases)]
        if self.size == 1:
            return arrays
        written = io.BytesIO()
        for array in arrays:
            np.save(written, array, allow_pickle=False)
        own = torch.tensor(np.frombuffer(written.getbuffer(), np.uint8))
        owners = [self._owner(case) for case in cases]
        streams = {rank: self._broadcast(own, rank) for rank in sorted(set(owners))}
        return [np.load(streams[rank], allow_pickle=False) for rank in owners]

    def sum(self, values: Tensor) -> Tensor:
        """The sum over ranks."""
        if self.size == 1:
            return values
        total = values.to(self.device, copy=True)
        distributed.all_reduce(total)
        return total.to(values.device)

    def _owner(self, case: Trajectory) -> int:
        return self.owners.get(case.name, 0)

    def _broadcast(self, own: Tensor, source: int) -> io.BytesIO:
        length = self.sum(torch.tensor(len(own) * (self.rank == source)))
        content = (own if self.rank == source else own.new_empty(int(length))).to(self.device)
        distributed.broadcast(content, source)
        return io.BytesIO(content.cpu().numpy().data)


ALONE = Team()
