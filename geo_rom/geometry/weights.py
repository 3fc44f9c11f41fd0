"""Measures, centroids and lumped node weights of cells."""

from dataclasses import dataclass

import numpy as np
from scipy.special import roots_jacobi

_CHUNK = 1 << 16
"""Quadrature points handled at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Rule:
    """The m shape functions N of a k-dimensional reference cell at q quadrature points."""

    weight: np.ndarray
    """[q]"""
    shape: np.ndarray
    """[q, m]"""
    gradient: np.ndarray
    """[k, q, m]"""
    share: np.ndarray
    """[q, m] positive, with rows that sum to one: each node's part of a point's weight."""


@dataclass(frozen=True, eq=False)
class Measures:
    """Integrals over c cells of m nodes."""

    cell: np.ndarray
    """[c] length, area or volume, never negative"""
    node: np.ndarray
    """[c, m] each node's part of that"""
    centroid: np.ndarray
    """[c, d]"""


def gauss_points(simplices: tuple[int, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points [q, k] and weights [q], exact to degree 2·count − 1, on a product of unit simplices.

    `simplices` lists the factors' dimensions: (3,) is a tetrahedron, (2, 1) a wedge.
    """
    points, weight = np.zeros((1, 0)), np.ones(1)
    for dimension in simplices:
        left = np.ones(len(points))
        for power in reversed(range(dimension)):
            x, w = roots_jacobi(count, power, 0)
            step = np.outer(left, (x + 1) / 2).ravel()
            points = np.column_stack([np.repeat(points, count, axis=0), step])
            weight = np.outer(weight, w / 2 ** (power + 1)).ravel()
            left = np.repeat(left, count) - step
    return points, weight


def cell_measures(points: np.ndarray, nodes: np.ndarray, rule: Rule) -> Measures:
    """Integrate |det J| over isoparametric cells: `nodes` [c, m] index `points` [n, d].

    Inverted cells count as upright ones, and a concave cell has its true measure.
    """
    (c, m), d = nodes.shape, points.shape[1]
    cell, node, centroid = np.empty(c), np.empty((c, m)), np.empty((c, d))
    size = max(1, _CHUNK // max(len(rule.weight), m))
    for start in range(0, c, size):
        rows = slice(start, start + size)
        x = points.take(nodes[rows], axis=0).T.copy()  # [d, m, c]
        origin = x[:, :1].copy()
        x -= origin
        density = _determinant(rule.gradient[:, None] @ x) * rule.weight[:, None]  # [q, c]
        cell[rows] = np.abs(density.sum(axis=0))
        density = np.abs(density) + np.finfo(float).tiny
        density /= density.sum(axis=0)
        node[rows] = (rule.share.T @ density * cell[rows]).T
        centroid[rows] = (np.einsum("dmc,mc->dc", x, rule.shape.T @ density) + origin[:, 0]).T
    return Measures(cell, node, centroid)


def _determinant(jacobian: np.ndarray) -> np.ndarray:
    """The volume that k tangents [k, d, ...] span. It has a sign where k = d."""
    k, d = jacobian.shape[:2]
    if k == 1:
        return np.linalg.norm(jacobian[0], axis=0)
    a, b = jacobian[:2]
    if d == 2:
        return a[0] * b[1] - a[1] * b[0]
    x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    if k == 2:
        return np.sqrt(x * x + y * y + z * z)
    return x * jacobian[2, 0] + y * jacobian[2, 1] + z * jacobian[2, 2]


def polygon_fans(
    points: np.ndarray, nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut polygons [c, m] into one triangle for each edge, around the mean of their corners.

    Returns that mean [c, 3], and the triangles' centroids and area vectors, both [c, m, 3].
    """
    x = np.pad(points[nodes], [(0, 0), (0, 0), (0, 3 - points.shape[1])])
    middle = x.mean(axis=1, keepdims=True)
    x -= middle
    following = np.roll(x, -1, axis=1)
    return middle[:, 0], middle + (x + following) / 3, np.cross(x, following) / 2


def polygon_measures(points: np.ndarray, nodes: np.ndarray) -> Measures:
    """Areas of convex or concave polygons [c, m], shared equally among their corners."""
    middle, centroids, areas = polygon_fans(points, nodes)
    total = areas.sum(axis=1)
    area = np.linalg.norm(total, axis=1)
    signed = np.einsum("cmd,cd->cm", areas, total)
    moment = np.einsum("cm,cmd->cd", signed, centroids)
    centroid = np.divide(moment, area[:, None] ** 2, out=middle, where=area[:, None] > 0)
    node = np.broadcast_to(area[:, None] / nodes.shape[1], nodes.shape)
    return Measures(area, node, centroid[:, : points.shape[1]])


def polyhedron_measures(
    points: np.ndarray, nodes: np.ndarray, faces: list[tuple[np.ndarray, np.ndarray]]
) -> Measures:
    """Volumes of polyhedra [c, m], shared equally among their corners.

    `faces` holds polygons [f, j] with their cells' rows [f]. A cell is the sum of the cones from
    its middle to its faces: signed where its faces are oriented alike, which is right for any
    shape, and unsigned otherwise, which is right for star-shaped cells.
    """
    middle = points[nodes].mean(axis=1)
    signed, unsigned = np.zeros((2, len(nodes), 4))
    twist = np.zeros(len(nodes), np.int64)
    for polygons, rows in faces:
        _, centroids, areas = polygon_fans(points, polygons)
        arms = centroids - middle[rows, None]
        volumes = np.einsum("fjd,fjd->fj", arms, areas) / 3
        cones = np.column_stack(
            [volumes.sum(axis=1), 0.75 * np.einsum("fj,fjd->fd", volumes, arms)]
        )
        np.add.at(signed, rows, cones)
        np.add.at(unsigned, rows, cones * np.sign(cones[:, :1]))
        # This is odd in an edge's direction, so it cancels if each edge is walked both ways.
        a, b = polygons + 1, np.roll(polygons, -1, axis=1) + 1
        np.add.at(twist, rows, (a * b * (a**4 - b**4)).sum(axis=1))
    sums = np.where(twist[:, None] == 0, signed, unsigned)
    shift = np.divide(sums[:, 1:], sums[:, :1], out=np.zeros_like(middle), where=sums[:, :1] != 0)
    volume = np.abs(sums[:, 0])
    node = np.broadcast_to(volume[:, None] / nodes.shape[1], nodes.shape)
    return Measures(volume, node, middle + shift)
