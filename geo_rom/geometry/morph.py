"""The map Z from a geometry to the reference domain, its inverse, and its Jacobian ζ."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.interpolate import RBFInterpolator

from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain
from geo_rom.geometry.interpolation import interpolation_matrix
from geo_rom.geometry.locate import Located, Locator

Map = Callable[[np.ndarray], np.ndarray]

_ITERATIONS = 30
_STEP = 1e-4
"""Of the differences that give a map's Jacobian, as a share of a cell."""


class Morph:
    """Z: Ω(ξ) → Ω̃ with ζ = |det ∇Z|, so that ∫_Ω f ζ dx = ∫_Ω̃ f ∘ Z⁻¹ dx̃.

    Make one with `between`, `from_map` or `from_landmarks`. Each refuses a map that folds a cell
    of the reference mesh. Points are [m, d], in the coordinates that a `Domain` keeps.
    """

    def __init__(self, reference: Domain, nodes: np.ndarray, exact: Map | None = None) -> None:
        """`nodes` are the reference nodes under Z⁻¹, which is linear on cells unless `exact`."""
        if not reference.dimension:
            raise InputError("A morph needs a reference mesh with cells, and this is a cloud.")
        if nodes.shape != reference.nodes.shape or not np.isfinite(nodes).all():
            raise InputError(
                f"The map must give finite points of shape {reference.nodes.shape}, one for each "
                f"reference node, and it gave shape {nodes.shape} or values that are not finite."
            )
        self.reference, self.nodes, self._exact = reference, nodes, exact
        self._in_reference = Locator(reference.nodes, reference.simplices)
        self._in_geometry = Locator(nodes, reference.simplices)
        self._refuse_folds()

    @classmethod
    def between(cls, reference: Domain, domain: Domain) -> Self:
        """The piecewise linear map between two meshes that share their connectivity."""
        same = domain.nodes.shape == reference.nodes.shape
        if not same or not np.array_equal(domain.simplices, reference.simplices):
            raise InputError(
                "The two meshes do not share their connectivity. Give the map as a function, "
                "or give landmarks."
            )
        return cls(reference, domain.nodes)

    @classmethod
    def from_map(cls, reference: Domain, inverse: Map) -> Self:
        """From Z⁻¹ as a function that moves points of the reference domain to the geometry."""
        return cls(reference, np.asarray(inverse(reference.nodes.copy()), float), inverse)

    @classmethod
    def from_landmarks(cls, reference: Domain, source: np.ndarray, target: np.ndarray) -> Self:
        """The thin-plate spline that moves reference points `source` to the geometry's `target`."""
        source, target = np.asarray(source, float), np.asarray(target, float)
        d = reference.nodes.shape[1]
        if source.shape != target.shape or source.shape[1:] != (d,):
            raise InputError(
                f"The landmarks have shapes {source.shape} and {target.shape}. "
                f"Give two arrays of shape [landmarks, {d}]."
            )
        source, target = np.hsplit(np.unique(np.hstack([source, target]), axis=0), 2)
        sound = len(source) > d and np.isfinite([source, target]).all()
        distinct = len(np.unique(source, axis=0)) == len(source)
        if not sound or not distinct or np.linalg.matrix_rank(source - source[0]) < d:
            raise InputError(
                f"The landmarks do not define a map. Give at least {d + 1} finite points that span "
                f"{d} dimensions, each with one target."
            )
        return cls.from_map(reference, RBFInterpolator(source, target))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Z: points of the geometry to the reference domain."""
        goal = self._carried(_inside(self._in_geometry, points), self.reference.nodes)
        if self._exact is None:
            return goal
        # The piecewise linear Z is nearly the inverse, so correcting by it converges quickly.
        result, active = goal.copy(), np.arange(len(goal))
        for _ in range(_ITERATIONS):
            reached = self._in_geometry(self._exact(result[active]))
            step = goal[active] - self._carried(reached, self.reference.nodes)
            result[active] += step
            active = active[np.abs(step).max(axis=1) > 1e-12 * np.ptp(self.reference.nodes)]
            if not len(active):
                break
        return result

    def inverse(self, points: np.ndarray) -> np.ndarray:
        """Z⁻¹: points of the reference domain to the geometry."""
        if self._exact is not None:
            return self._exact(np.array(points, float))
        return self._carried(_inside(self._in_reference, points), self.nodes)

    def jacobian(self, points: np.ndarray) -> np.ndarray:
        """ζ [m] at points of the geometry: the reference's measure for each unit of its own."""
        simplices = self.reference.simplices[_inside(self._in_geometry, points).simplex]
        edges = _edges(self.reference.nodes, simplices)
        if self._exact is None:
            return _measure(edges) / _measure(_edges(self.nodes, simplices))
        at = self(points)[:, None]
        ahead, behind = (
            self._exact((at + step * edges).reshape(-1, at.shape[2])) for step in (_STEP, -_STEP)
        )
        return _measure(edges) / _measure((ahead - behind).reshape(edges.shape) / (2 * _STEP))

    def pull_back(self, values: np.ndarray, domain: Domain) -> np.ndarray:
        """f ∘ Z⁻¹ at the reference's sites, from a field or basis [n, ...] on any mesh of Ω(ξ)."""
        return _resampled(values, domain, self.reference, self.inverse)

    def push_forward(self, values: np.ndarray, domain: Domain) -> np.ndarray:
        """f̃ ∘ Z at the sites of any mesh of Ω(ξ), from values [n, ...] at the reference's."""
        return _resampled(values, self.reference, domain, self)

    def _carried(self, located: Located, nodes: np.ndarray) -> np.ndarray:
        corners = nodes[self.reference.simplices[located.simplex]]
        return np.einsum("mk,mkd->md", located.barycentric, corners)

    def _refuse_folds(self) -> None:
        """A fold flattens a simplex, or lays it back on its neighbour."""
        simplices = self.reference.simplices
        before, after = (_measure(_edges(x, simplices)) for x in (self.reference.nodes, self.nodes))
        sound = before > 1e-12 * before.mean()
        folded = after / max(after.sum(), 1e-300) <= 1e-7 * before / before.sum()
        folded |= (self._in_geometry.bends() - self._in_reference.bends() > 1.5).any(axis=1)
        if (folded & sound).any():
            middle = self.reference.nodes[simplices[(folded & sound).argmax()]].mean(axis=0)
            raise InputError(
                f"The map folds near ({', '.join(f'{x:.4g}' for x in middle)}) in the reference "
                "domain, so it has no inverse. Choose a reference nearer this geometry, or add "
                "landmarks there."
            )


def _inside(locator: Locator, points: np.ndarray) -> Located:
    located = locator(np.asarray(points, float))
    if outside := np.count_nonzero(located.gap > 0.5):
        raise InputError(
            f"{outside:,} of {len(points):,} points lie outside the domain of the map. "
            "Check that the points and the morph belong to the same geometry."
        )
    return located


def _resampled(values: np.ndarray, source: Domain, target: Domain, move: Map) -> np.ndarray:
    """`values` holds all sites of `source`, or those of positive weight; the result holds all."""
    values, live, wanted = np.asarray(values), source.weight > 0, target.weight > 0
    if len(values) not in (len(live), live.sum()):
        raise InputError(f"There are {len(values)} values for {len(live)} sites. Give one each.")
    table = (values[live] if len(values) == len(live) else values).reshape(live.sum(), -1)
    result = np.full((len(wanted), table.shape[1]), np.nan)
    result[wanted] = interpolation_matrix(source, move(target.pos[wanted])) @ table
    return result.reshape(-1, *values.shape[1:])


def _edges(nodes: np.ndarray, simplices: np.ndarray) -> np.ndarray:
    return nodes[simplices[:, 1:]] - nodes[simplices[:, :1]]


def _measure(edges: np.ndarray) -> np.ndarray:
    """The volume that each set of k edges [m, k, d] spans."""
    if edges.shape[1] == edges.shape[2]:
        return np.abs(np.linalg.det(edges))
    return np.sqrt(np.linalg.det(edges @ edges.transpose(0, 2, 1)).clip(0))
