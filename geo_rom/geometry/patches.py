"""Which patch each boundary facet belongs to."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from geo_rom.geometry.boundary import Boundary, components, normals


def enclosing_set(
    points: np.ndarray, boundary: Boundary, members: np.ndarray, sets: np.ndarray
) -> np.ndarray:
    """[m] the smallest set of nodes that holds all of each facet, or −1.

    Node `members[i]` is in set `sets[i]`. A set is a labelled boundary cell, or a named node set.
    """
    nodes, anchors = np.unique(boundary.anchors, return_inverse=True)
    m, k = boundary.anchors.shape
    distinct, member = np.unique(members, return_inverse=True)
    tree = KDTree(points[nodes], balanced_tree=False)
    nearest = tree.query(points[distinct], distance_upper_bound=boundary.tolerance)[1][member]
    sizes = np.bincount(sets, minlength=1)
    # Nodes off the boundary go to the last row, which no facet refers to.
    holds = csr_array((np.ones(len(sets), bool), (nearest, sets)), (len(nodes) + 1, len(sizes)))
    needs = csr_array((np.ones(m * k), anchors.ravel(), np.arange(m + 1) * k), (m, len(nodes) + 1))
    shared = (needs @ holds).tocoo()
    facet, found = shared.row[shared.data == k], shared.col[shared.data == k]
    order = np.lexsort((found, sizes[found], facet))
    facet, first = np.unique(facet[order], return_index=True)
    chosen = np.full(m, -1)
    chosen[facet] = found[order][first]
    return chosen


def labels_from_nodes(points: np.ndarray, facets: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[m] facet labels from the labels [n] of their nodes.

    A node where two patches meet has only one of their labels. A facet with mixed labels takes
    that of the node whose uniformly labelled facets point the most nearly its own way.
    """
    own = labels[facets]
    pure = (own == own[:, :1]).all(axis=1)
    if pure.all():
        return own[:, 0]
    corners = points[facets]
    if facets.shape[1] == points.shape[1]:
        direction = normals(corners)
    else:
        direction = corners[:, 1] - corners[:, 0]
        direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    outer = direction[:, :, None] * direction[:, None]
    around = np.zeros((len(points), *outer.shape[1:]))
    np.add.at(around, facets[pure], outer[pure, None])
    count = np.bincount(facets[pure].ravel(), minlength=len(points))[facets]
    score = np.einsum("mkab,mab->mk", around[facets], outer)
    score = np.divide(score, count, out=np.full(score.shape, 0.5), where=count > 0)
    score += 1e-3 * (own[:, :, None] == own[:, None]).sum(axis=2)
    return own[np.arange(len(own)), score.argmax(axis=1)]


def is_inner(points: np.ndarray, facets: np.ndarray) -> np.ndarray:
    """[m] false on the connected part of the boundary with the largest bounding box.

    Parts that tie for the largest, like the two ends of a line, are all outer.
    """
    nodes, local = np.unique(facets, return_inverse=True)
    local = local.reshape(facets.shape)
    part = components(len(nodes), local)
    order = np.argsort(part)
    starts = np.searchsorted(part[order], np.arange(part.max() + 1))
    x = points[nodes[order]]
    size = np.linalg.norm(np.maximum.reduceat(x, starts) - np.minimum.reduceat(x, starts), axis=1)
    return (size < 0.999 * size.max())[part[local[:, 0]]]
