"""The boundary of a mesh: the faces that have a cell on one side only.

Nodes are told apart by where they are, not by their index. So partitions, discontinuous output
and hanging nodes leave no boundary inside the domain.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

_FACES_SORTED = 2**24
"""Past this many faces, most are sifted out before the rest are sorted."""


@dataclass(frozen=True, eq=False)
class Faces:
    """One face of each of c cells, given by columns of their nodes."""

    nodes: np.ndarray
    """[c, m]"""
    corners: np.ndarray
    """[j] columns, in order around the face"""
    facets: np.ndarray
    """[t, k] columns: the face cut into straight simplices"""
    centre: np.ndarray | None = None
    """[c, d] a point inside each cell; by default the mean of its `nodes`"""

    def take(self, rows: np.ndarray) -> "Faces":
        """Those of some of the cells."""
        centre = None if self.centre is None else self.centre[rows]
        return replace(self, nodes=self.nodes[rows], centre=centre)


@dataclass(frozen=True, eq=False)
class Boundary:
    """m facets. Nodes that coincide are all replaced by one of them."""

    facets: np.ndarray
    """[m, k]"""
    anchors: np.ndarray
    """[m, k] the facet's nodes, or corners of its face if that has nodes between its corners"""
    tolerance: float
    """The distance within which two nodes are one."""


def position_keys(points: np.ndarray) -> np.ndarray:
    """[n] 64-bit hashes of the points [n, d]. Their sums tell sets of points apart."""
    keys = np.zeros(len(points), np.uint64)
    for column in points.T:
        keys += (column + 0.0).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):  # SplitMix64
            keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
        keys ^= keys >> np.uint64(31)
    return keys


def find_boundary(points: np.ndarray, faces: list[Faces]) -> Boundary:
    """The boundary of the cells that have these faces."""
    faces = _unmatched(position_keys(points), faces)
    ends = [face.nodes[:, face.corners[[0, -1]]] for face in faces]
    lengths = np.linalg.norm(np.diff(points[np.concatenate(ends)], axis=1), axis=2)
    used = np.unique(np.concatenate([face.nodes[:, face.facets].ravel() for face in faces]))
    size = np.abs(points[used]).max(initial=0)
    shortest = lengths[lengths > 1e-12 * size].min(
        initial=1e-7 * size if lengths.max(initial=0) == 0 else size
    )
    tolerance = min(1e-6 * size, 1e-2 * shortest)
    pairs = KDTree(points[used], balanced_tree=False).query_pairs(tolerance, output_type="ndarray")
    same = np.arange(len(points))
    if len(pairs):
        group = components(len(used), pairs)
        same[used] = used[np.unique(group, return_index=True)[1][group]]
        faces = _unmatched(position_keys(points)[same], faces)
    k = faces[0].facets.shape[1]
    facets, anchors, centres = [], [], []
    for face in faces:
        straight = set(face.facets.flat) <= set(face.corners)
        columns = face.facets if straight else np.tile(face.corners[:k], (len(face.facets), 1))
        facets.append(face.nodes[:, face.facets].reshape(-1, k))
        anchors.append(face.nodes[:, columns].reshape(-1, k))
        centre = points[face.nodes].mean(axis=1) if face.centre is None else face.centre
        centres.append(np.repeat(centre, len(face.facets), axis=0))
    facet, anchor = same[np.concatenate(facets)], same[np.concatenate(anchors)]
    keep = np.asarray((np.diff(np.sort(facet, axis=1), axis=1) > 0).all(axis=1))
    if k == points.shape[1] > 1 and keep.any():
        keep[keep] = ~_covered(points[facet[keep]], np.concatenate(centres)[keep])
    return Boundary(facet[keep], anchor[keep], tolerance)


def components(count: int, simplices: np.ndarray) -> np.ndarray:
    """[count] the connected component of each node, where `simplices` [s, j] join nodes."""
    first, rest = np.repeat(simplices[:, 0], simplices.shape[1] - 1), simplices[:, 1:].ravel()
    graph = coo_array((np.ones(len(rest), bool), (first, rest)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def normals(corners: np.ndarray) -> np.ndarray:
    """[m, d] unit normals, of either sign, of segments or triangles [m, d, d]; 0 if degenerate."""
    edges = corners[:, 1:] - corners[:, :1]
    normal = (
        np.cross(edges[:, 0], edges[:, 1]) if edges.shape[1] == 2 else edges[:, 0, ::-1] * [1, -1]
    )
    return normal / (np.linalg.norm(normal, axis=1, keepdims=True) + np.finfo(float).tiny)


def _unmatched(node_keys: np.ndarray, faces: list[Faces]) -> list[Faces]:
    """The faces whose set of corners occurs once."""
    if (count := sum(len(face.nodes) for face in faces)) > _FACES_SORTED:
        # Pairs cancel in a table of exclusive ors, and equal keys meet the same fate.
        bits = count.bit_length() - 4
        table, shift = np.zeros(1 << bits, np.uint64), np.uint64(64 - bits)
        for face in faces:
            for keys in _keys(node_keys, face):
                np.bitwise_xor.at(table, (keys >> shift).view(np.int64), keys)
        table = table != 0
        odd = ([table[keys >> shift] for keys in _keys(node_keys, face)] for face in faces)
        faces = [face.take(np.concatenate(parts)) for face, parts in zip(faces, odd, strict=True)]
    keys = np.concatenate([keys for face in faces for keys in _keys(node_keys, face)])
    once = np.split(_occurs_once(keys), np.cumsum([len(face.nodes) for face in faces])[:-1])
    return [face.take(np.flatnonzero(rows)) for face, rows in zip(faces, once, strict=True)]


def _keys(node_keys: np.ndarray, face: Faces) -> Iterator[np.ndarray]:
    """The hashes of the faces' sets of corners, a chunk at a time."""
    for rows in _chunks(len(face.nodes) or 1):
        corners = node_keys.take(face.nodes[rows].T[face.corners])
        if len(corners) > 3:  # A collapsed quadrilateral must match the triangle that it is.
            corners *= corners != np.roll(corners, 1, axis=0)
        yield corners.sum(axis=0)


def _occurs_once(keys: np.ndarray) -> np.ndarray:
    """[n] for hashes [n]. A sort and a table of leading bits are much quicker than an argsort."""
    ordered = np.sort(keys)
    differs = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])[: len(keys) + 1]
    single = ordered[differs[1:] & differs[:-1]]
    bits = len(single).bit_length() + 5
    shift = np.uint64(64 - bits)
    table = np.zeros(1 << bits, bool)
    table[(single >> shift).view(np.int64)] = True
    found = np.empty(len(keys), bool)
    for rows in _chunks(len(keys)):
        found[rows] = table.take((keys[rows] >> shift).view(np.int64))
    likely = np.flatnonzero(found)
    likely = likely[np.argsort(keys[likely])]
    found[likely] = single.take(np.searchsorted(single, keys[likely]), mode="clip") == keys[likely]
    return found


def _chunks(count: int) -> list[slice]:
    """Slices short enough that what is computed from one stays in the processor's cache."""
    return [slice(start, start + 16384) for start in range(0, count, 16384)]


def _covered(corners: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """[m] whether each facet [m, d, d] lies against another, as at a hanging node.

    `centre` [m, d] is a point in the facet's cell.
    """
    middle, normal = corners.mean(axis=1), normals(corners)
    depth = np.einsum("md,md->m", middle - centre, normal)
    normal *= np.sign(depth)[:, None]
    covered = np.zeros(len(corners), bool)
    rows = np.flatnonzero(_has_opposite_plane(middle, normal) & (depth != 0))
    if not len(rows):
        return covered
    radius = np.linalg.norm(corners[rows] - middle[rows, None], axis=2).max(axis=1)
    near = KDTree(middle[rows]).query_ball_point(middle[rows], radius, return_sorted=False)
    host = np.repeat(rows, list(map(len, near)))
    guest = rows[np.fromiter(chain.from_iterable(near), int)]
    gap = np.abs(np.einsum("pd,pd->p", middle[guest] - middle[host], normal[host]))
    facing = np.einsum("pd,pd->p", normal[guest], normal[host]) < -0.999
    facing &= gap < 1e-3 * np.minimum(np.abs(depth[host]), np.abs(depth[guest]))
    host, guest = host[facing], guest[facing]
    edges = corners[host, 1:] - corners[host, :1]
    offset = (middle[guest] - corners[host, 0])[..., None]
    along = np.linalg.solve(edges @ edges.swapaxes(1, 2), edges @ offset)[..., 0]
    covered[guest[(along.min(axis=1) > -1e-6) & (along.sum(axis=1) < 1 + 1e-6)]] = True
    return covered


def _has_opposite_plane(middle: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """[m] whether some facet lies in about the same plane and faces the other way."""
    middle = middle - middle.mean(axis=0)
    offset = np.einsum("md,md->m", middle, normal) / (np.abs(middle).max() or 1)
    planes = np.rint(np.column_stack([normal, offset]) * 1000)
    _, first, plane = np.unique(planes @ 4096.0 ** np.arange(planes.shape[1]), True, True)
    tree = KDTree(planes[first], balanced_tree=False)
    return np.isfinite(tree.query(-planes[first], distance_upper_bound=3)[0])[plane]
