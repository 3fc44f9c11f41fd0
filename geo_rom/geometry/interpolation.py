"""Values at a mesh's sites, carried to other points by local splines."""

import numpy as np
from scipy import sparse

from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain
from geo_rom.geometry.stencils import CloudStencils, MeshStencils, rows_of

_CHUNK, _BLOCK = 768, 2**18
_FAR_SHARE = 0.005
_SAFE = 16.0
"""The most that the absolute weights of a target may sum to: how far it can magnify noise."""


def interpolation_matrix(domain: Domain, targets: np.ndarray) -> sparse.csr_array:
    """The whole matrix of an `Interpolation`."""
    return Interpolation(domain, targets).rows(np.arange(len(targets)))


class Interpolation:
    """The [m, n] matrix from values at the n sites of positive weight to targets [m, d].

    Each target takes the cubic polyharmonic spline, with a quadratic tail, through the sites around
    a site next to it. Where that would magnify noise it takes a linear function, and well outside
    the mesh that function levels off. One block of rows is kept at a time, so read them in order.
    """

    def __init__(self, domain: Domain, targets: np.ndarray) -> None:
        self._stencils = MeshStencils(domain) if domain.dimension else CloudStencils(domain)
        self._dimension, self._targets = domain.dimension, targets
        self._far: dict[int, int] = {}
        self._kept: tuple[int, sparse.csr_array] | None = None

    def rows(self, numbers: np.ndarray) -> sparse.csr_array:
        """Some rows. Raises InputError once many targets are found to lie far outside."""
        runs = np.split(numbers, np.flatnonzero(np.diff(numbers // _BLOCK)) + 1)
        parts = [self._block(int(run[0]) // _BLOCK)[run % _BLOCK] for run in runs if len(run)]
        return sparse.vstack(parts or [sparse.csr_array((0, len(self._stencils.sites)))], "csr")

    def _block(self, number: int) -> sparse.csr_array:
        if self._kept is None or self._kept[0] != number:
            targets = self._targets[number * _BLOCK :][:_BLOCK]
            home, far, linear = self._stencils.place(targets)
            self._far[number] = int(far.sum())
            if (count := sum(self._far.values())) > _FAR_SHARE * len(self._targets):
                where = ", ".join(f"{value:.4g}" for value in targets[far.argmax()])
                raise InputError(
                    f"At least {count:,} of {len(self._targets):,} points, such as ({where}), lie "
                    "outside the geometry that the geometric parameters describe. Check that the "
                    "mesh and the parameters belong together, and that the mesh has the units of "
                    "the training meshes."
                )
            self._kept = number, _weights(self._stencils, self._dimension, targets, home, linear)
        return self._kept[1]


def _weights(
    stencils: CloudStencils,
    dimension: int,
    targets: np.ndarray,
    home: np.ndarray,
    linear: sparse.csr_array | None,
) -> sparse.csr_array:
    """The rows of targets that `stencils.place` has placed."""
    sites = stencils.sites
    columns = np.empty((len(targets), stencils.size), np.int64)
    weights = np.empty(columns.shape)
    for rows in np.array_split(np.argsort(home, kind="stable"), -(-len(home) // _CHUNK)):
        homes, which = np.unique(home[rows], return_inverse=True)
        around = stencils.around(homes)
        real = around >= 0
        around = np.where(real, around, homes[:, None])
        arms = sites[around] - sites[homes, None]
        frame = _frames(arms, dimension)
        z, query = arms @ frame, (targets[rows] - sites[home[rows]])[:, None] @ frame[which]
        part = _spline(z, real, query, which, dimension or z.shape[2])
        wild = ~(np.abs(part).sum(axis=1) <= _SAFE)
        if wild.any():
            plane = (query[wild] @ np.linalg.pinv(z[which[wild]], rcond=1e-2))[:, 0]
            plane[:, 0] = 1 - plane[:, 1:].sum(axis=1)
            if linear is not None:
                _prefer_simplex(plane, around[which[wild]], real[which[wild]], linear[rows[wild]])
            part[wild] = _levelled(plane)
        columns[rows], weights[rows] = around[which], part
    return rows_of(columns, len(sites), weights)


def _frames(arms: np.ndarray, dimension: int) -> np.ndarray:
    """[h, d, d] maps that make each stencil [h, size, d] round, longest direction first."""
    variance, axes = np.linalg.eigh(arms.transpose(0, 2, 1) @ arms / arms.shape[1])
    variance, axes = variance[:, ::-1], axes[:, :, ::-1]
    variance = np.maximum(variance, 1e-14 * variance[:, :1] + 1e-200)
    # Across a surface, a stencil's extent may be nothing but rounding.
    tangents = max(dimension, 1)
    variance[:, tangents:] = np.maximum(
        variance[:, tangents:], 1e-6 * variance[:, tangents - 1, None]
    )
    return axes / np.sqrt(variance)[:, None]


def _spline(
    z: np.ndarray, real: np.ndarray, query: np.ndarray, which: np.ndarray, tangents: int
) -> np.ndarray:
    """Weights [m, size] for the points `query` [m, 1, d], each on stencil `which` of z."""
    size, d = z.shape[1:]
    upper = _terms(z, z, tangents)
    matrix = np.zeros((len(z), upper.shape[2], upper.shape[2]))
    matrix[:, :size] = upper
    matrix[:, size:, :size] = upper[:, :, size:].transpose(0, 2, 1)
    # Terms that a stencil cannot determine are dropped, the quadratic ones first.
    tail = np.r_[0, np.full(d, -1e-20), np.full(upper.shape[2] - size - 1 - d, -1e-9)]
    diagonal = np.arange(upper.shape[2])
    matrix[:, diagonal[:size], diagonal[:size]] += np.where(real, 1e-12, 1e30)
    matrix[:, diagonal[size:], diagonal[size:]] = tail
    inverse = np.linalg.inv(matrix)[:, :size]
    return np.einsum("mst,mt->ms", inverse[which], _terms(query, z[which], tangents)[:, 0])


def _terms(points: np.ndarray, centres: np.ndarray, tangents: int) -> np.ndarray:
    """r³ from each centre, 1, z, and the squares and products of z along the mesh."""
    squares = sum((points[:, :, None, a] - centres[:, None, :, a]) ** 2 for a in range(tangents))
    first, second = np.triu_indices(tangents)
    products = points[..., first] * points[..., second]
    ones = np.ones_like(points[..., :1])
    return np.concatenate([squares * np.sqrt(squares), ones, points, products], axis=2)


def _prefer_simplex(
    weights: np.ndarray, around: np.ndarray, real: np.ndarray, linear: sparse.csr_array
) -> None:
    """Use barycentric weights where the stencil holds the simplex and they are the tamer."""
    barycentric = linear[np.arange(len(around))[:, None], around].toarray() * real
    whole = np.isclose(barycentric.sum(axis=1), 1, rtol=0, atol=1e-9)
    tame = np.abs(barycentric).sum(axis=1) <= np.abs(weights).sum(axis=1).clip(min=_SAFE)
    weights[whole & tame] = barycentric[whole & tame]


def _levelled(weights: np.ndarray) -> np.ndarray:
    """Move weights towards those of the home site alone, as far as safety asks."""
    weights[:, 0] -= 1
    weights /= (np.abs(weights).sum(axis=1, keepdims=True) / _SAFE).clip(min=1)
    weights[:, 0] += 1
    return weights
