"""The mesh as a function of the geometric parameters, for cases that share their connectivity."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from geo_rom.geometry.domain import Domain
from geo_rom.models.rbf import RadialBasis, Resizable

# Errors are shares of the local spacing of the sites.
_AIM, _ACCEPTED, _ACCEPTED_WORST = 0.003, 0.03, 0.5
_CASES = (64, 256, 800)
_MOST_MODES = 96
_WEIGHT_UNIT = 5.0
"""Weights may be off by this many times the share that positions are."""
_MOST_VALUES = 40_000_000
_CELLS = ("simplices", "facets", "facet_patch")


class Shape(Resizable):
    """ξ ↦ mesh: a mean, plus a few modes whose coefficients are interpolated over ξ.

    One vector holds the nodes, the sites if they are cell centres, and the weights' logarithms.
    """

    mean: Tensor
    modes: Tensor
    """[modes, values] as 16-bit integers, which halves the file. Two gains undo that."""
    mode_gain: Tensor
    value_gain: Tensor
    spacing: Tensor
    """[n] the distance from each site of positive weight to the next."""
    tolerance: Tensor

    def __init__(self, template: Domain) -> None:
        """The template gives the cells, the patches and which sites have weight."""
        super().__init__()
        self.template = template
        self.skeleton: dict[str, np.ndarray] = {}
        """The mesh's own cells and labels, as `MeshDataset.skeleton` gives them."""
        self.coefficients = RadialBasis()
        self.register_buffer("mean", torch.zeros(0, dtype=torch.float64))
        self.register_buffer("modes", torch.zeros(0, dtype=torch.int16))
        for name in ("mode_gain", "value_gain", "spacing", "tolerance"):
            self.register_buffer(name, torch.zeros(0))
        first = 0 if template.location == "point" else template.nodes.size
        self._nodes = slice(template.nodes.size)
        self._pos = slice(first, first + template.pos.size)
        self._live = template.weight > 0

    @classmethod
    def fit(cls, xi: np.ndarray, domain_of_case: Callable[[int], Domain]) -> Self | None:
        """None unless ξ [B, g] predicts left-out meshes to a small share of the site spacing."""
        if xi.shape[1] and not np.ptp(xi, axis=0).any():
            return None  # One geometry says nothing of the others.
        order = _spread(xi, _CASES[-1])
        shape = cls(domain_of_case(order[0]))
        rows = [_vector(shape.template)]
        most = max(xi.shape[1] + 16, _MOST_VALUES // len(rows[0]))
        typical = np.inf
        for count in sorted({min(count, most, len(order)) for count in _CASES}):
            for number in order[len(rows) : count]:
                domain = domain_of_case(number)
                same = domain.nodes.shape == shape.template.nodes.shape
                if not same or not np.array_equal(domain.weight > 0, shape._live):
                    return None
                rows.append(_vector(domain))
            errors = shape._fit(torch.tensor(xi[order[:count]]), torch.from_numpy(np.array(rows)))
            typical, before = float(errors.square().mean().sqrt()), typical
            if not _AIM < typical < before / 1.3:
                break
        worst = errors.amax(dim=1)
        shape.tolerance = (3 * worst.max()).clamp(0.05, 0.9).float()
        return shape if typical <= _ACCEPTED and worst.quantile(0.9) <= _ACCEPTED_WORST else None

    def _fit(self, xi: Tensor, rows: Tensor) -> Tensor:
        """Returns the leave-one-out error of each site of each case, [B, n]."""
        template, live = self.template, torch.from_numpy(self._live)
        spacing = _spacing(template.pos)
        lengths = [spacing] if template.location == "point" else [_spacing(template.nodes), spacing]
        unit = torch.cat(lengths).repeat_interleave(template.pos.shape[1])
        unit = torch.cat([unit, unit.new_full([int(live.sum())], _WEIGHT_UNIT)])
        self.mean, self.spacing = rows.mean(dim=0), spacing[live].float()
        rows = rows.sub_(self.mean).div_(unit)
        energy, vectors = torch.linalg.eigh(rows @ rows.T)
        needed = energy.clamp(min=0).cumsum(dim=0) > (_AIM / 3) ** 2 * rows.numel()
        scores = (vectors[:, needed] * energy[needed].sqrt())[:, -_MOST_MODES:]
        modes = scores.T @ rows / scores.square().sum(dim=0)[:, None]
        gain = modes.abs().amax(dim=1, keepdim=True) / 32767
        self.modes = (modes / gain).round().short()
        self.mode_gain, self.value_gain, modes = gain[:, 0].float(), unit.float(), self.modes * gain
        predicted = scores - self.coefficients.fit(xi, scores)
        misses = predicted @ modes[:, self._pos] - rows[:, self._pos]
        return misses.unflatten(1, template.pos.shape).norm(dim=2)[:, live]

    def _values(self, xi: Tensor, part: slice) -> Tensor:
        coefficients = self.coefficients(xi.reshape(1, xi.shape[-1]))[0] * self.mode_gain
        return self.mean[part] + coefficients @ self.modes[:, part].double() * self.value_gain[part]

    def nodes(self, xi: Tensor) -> Tensor:
        """ξ, as [g] or [1, g], to the nodes [nodes, d]. Differentiable."""
        return self._values(xi, self._nodes).view(self.template.nodes.shape)

    def pos(self, xi: Tensor) -> Tensor:
        """ξ to all sites [n, d], those of zero weight too, as in a `Domain`. Differentiable."""
        return self._values(xi, self._pos).view(self.template.pos.shape)

    def weight(self, xi: Tensor) -> Tensor:
        """ξ to the weights [n] of all sites. Differentiable."""
        live = torch.from_numpy(self._live).to(self.mean.device)
        logarithms = self._values(xi, slice(self._pos.stop, None))
        return logarithms.new_zeros(len(live)).masked_scatter(live, logarithms.exp())

    def domain(self, xi: np.ndarray) -> Domain:
        """The mesh at ξ [g]."""
        values = self._values(torch.tensor(xi, device=self.mean.device), slice(None)).cpu().numpy()
        weight = np.zeros(len(self._live))
        weight[self._live] = np.exp(values[self._pos.stop :])
        nodes = values[self._nodes].reshape(self.template.nodes.shape)
        pos = values[self._pos].reshape(self.template.pos.shape)
        return replace(self.template, nodes=nodes, pos=pos, weight=weight)

    def matches(self, pos: np.ndarray, xi: np.ndarray) -> bool:
        """Whether `pos` holds the sites of positive weight of the mesh at ξ, in their order."""
        if pos.shape != (len(self.spacing), self.template.pos.shape[1]):
            return False
        misses = np.linalg.norm(self.domain(xi).pos[self._live] - pos, axis=1)
        return bool((misses <= (self.tolerance * self.spacing).cpu().numpy()).all())

    def export(self) -> dict[str, Any]:
        """JSON values and tensors, from which `restore` rebuilds the shape."""
        template = self.template
        return {
            "state": self.state_dict(),
            "nodes": len(template.nodes),
            "live": torch.from_numpy(self._live),
            "axes": list(template.axes),
            "patches": list(template.patches),
            "location": template.location,
            "skeleton": {
                name: array.tolist() if array.dtype.kind == "U" else torch.from_numpy(array)
                for name, array in self.skeleton.items()
            },
            **{name: torch.tensor(getattr(template, name), dtype=torch.int32) for name in _CELLS},
        }

    @classmethod
    def restore(cls, content: dict[str, Any]) -> Self:
        """The inverse of `export`."""
        axes, weight = tuple(content["axes"]), content["live"].double().numpy()
        template = Domain(
            nodes=np.zeros((content["nodes"], len(axes))),
            axes=axes,
            patches=tuple(content["patches"]),
            location=content["location"],
            pos=np.zeros((len(weight), len(axes))),
            weight=weight,
            **{name: content[name].long().numpy() for name in _CELLS},
        )
        shape = cls(template)
        shape.load_state_dict(content["state"])
        shape.skeleton = {name: np.asarray(array) for name, array in content["skeleton"].items()}
        return shape


def _vector(domain: Domain) -> np.ndarray:
    points = [domain.nodes] if domain.location == "point" else [domain.nodes, domain.pos]
    return np.concatenate([*points, np.log(domain.weight[domain.weight > 0])], axis=None)


def _spacing(points: np.ndarray) -> Tensor:
    """Each point's distance to the nearest that does not coincide with it."""
    tree = KDTree(points, balanced_tree=False)
    distances = tree.query(points, k=2)[0][:, 1]
    least = 1e-9 * (np.ptp(points, axis=0).max() or 1)
    doubled = distances <= least
    further = tree.query(points[doubled], k=32)[0]
    distances[doubled] = np.where(further > least, further, np.inf).min(axis=1)
    return torch.from_numpy(distances.clip(max=1e9 * least))


def _spread(xi: np.ndarray, count: int) -> list[int]:
    """Up to `count` cases: a central one, and then always the furthest from those before."""
    z = (xi - xi.mean(axis=0)) / np.where(np.ptp(xi, axis=0) > 0, np.ptp(xi, axis=0), 1)
    squares = np.square(z).sum(axis=1)
    order, gaps = [int(squares.argmin())], np.full(len(z), np.inf)
    while len(order) < min(count, len(z)):
        gaps = np.minimum(gaps, squares + squares[order[-1]] - 2 * z @ z[order[-1]])
        gaps[order[-1]] = -np.inf
        order.append(int(gaps.argmax()))
    return order
