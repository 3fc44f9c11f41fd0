"""Gmsh meshes with their physical groups, and the fields of every time step."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from meshio._mesh import topological_dimension

from geo_rom.datasets.arrays import Arrays, GridArrays, cloud
from geo_rom.datasets.merging import Blocks
from geo_rom.datasets.readers import gmsh_sections as parse
from geo_rom.datasets.readers.gmsh_order import vtk_order
from geo_rom.datasets.readers.meshio_formats import cells_of, rows_of
from geo_rom.datasets.readers.result import Source
from geo_rom.errors import InputError


def gmsh(path: Path) -> Source:
    """A `.msh` file. A field with one step belongs to all the steps of the others."""
    found: dict[str, list[bytes]] = defaultdict(list)
    for name, body in parse.sections(path.read_bytes()):
        found[name].append(body)
    if not (found["MeshFormat"] and found["Nodes"] and found["Elements"]):
        raise InputError("it holds no Gmsh mesh. Save the mesh together with its fields.")
    version, mode = found["MeshFormat"][0].split()[:2]
    binary = mode == b"1"
    if version.startswith(b"2"):
        node_tags, points = parse.nodes_2(found["Nodes"][0], binary=binary)
        elements = list(parse.elements_2(found["Elements"][0], binary=binary))
    elif version == b"4.1" and not found["PartitionedEntities"]:
        entities = [parse.entities_4(body, binary=binary) for body in found["Entities"]]
        node_tags, points = parse.nodes_4(found["Nodes"][0], binary=binary)
        elements = list(
            parse.elements_4(found["Elements"][0], (entities or [{}])[0], binary=binary)
        )
    else:
        raise InputError("this Gmsh layout is not supported. Save it unpartitioned, as 4.1 or 2.2.")
    lines = re.findall(rb'(\d+)\s+(\d+)\s+"(.*)"', b"".join(found["PhysicalNames"]))
    names = {(int(k), int(tag)): name.decode(errors="replace") for k, tag, name in lines}
    body_mesh, cell_tags, patches = _mesh(points, node_tags, elements, names)

    node_views, cell_views = (
        [*map(parse.View.of, found[key])] for key in ("NodeData", "ElementData")
    )
    stamps = sorted({(view.step, view.time) for view in node_views + cell_views})
    steps, times = sorted({step for step, _ in stamps}), [time for _, time in stamps]
    # Writers count the steps, or give their times, or both.
    by_time = len(set(times)) >= len(steps)
    moments = sorted(set(times)) if by_time else steps

    def values(views: list[parse.View], tags: np.ndarray, index: int) -> Arrays:
        when = [view.time if by_time else view.step for view in views]
        first = {view.name: moment for view, moment in zip(views, when, strict=True)}
        varying = {v.name for v, moment in zip(views, when, strict=True) if moment != first[v.name]}
        arrays: Arrays = {}
        for view, moment in zip(views, when, strict=True):
            if view.name not in varying or moment == moments[index]:
                numbers = parse.Numbers(view.body, binary=binary)
                own, data = numbers.records(
                    view.count, (parse.INT, 1), (parse.REAL, view.components)
                )
                array = arrays.setdefault(view.name, np.full((len(tags), view.components), np.nan))
                known = np.isin(own.ravel(), tags)
                array[rows_of(tags, own[known, 0])] = data[known]
        return {
            name: array[:, 0] if array.shape[1] == 1 else array for name, array in arrays.items()
        }

    def load(index: int) -> Blocks:
        point_data, cell_data = (
            values(node_views, node_tags, index),
            values(cell_views, cell_tags, index),
        )
        return [("", replace(body_mesh, point_data=point_data, cell_data=cell_data)), *patches]

    return Source(load, moments if len(moments) > 1 else ())


def _mesh(
    points: np.ndarray,
    node_tags: np.ndarray,
    elements: list[parse.Elements],
    names: dict[tuple[int, int], str],
) -> tuple[GridArrays, np.ndarray, Blocks]:
    """The body, the tags of its cells, and a block for each group of lower dimension."""
    elements = [part for part in elements if len(part.tags)]
    if not elements:
        return cloud(points), node_tags, []
    every = rows_of(node_tags, np.concatenate([part.nodes.ravel() for part in elements]))
    pieces = np.split(every, np.cumsum([part.nodes.size for part in elements])[:-1])
    top = max(topological_dimension[part.kind] for part in elements)
    body, tags, groups = [], [], defaultdict(list)
    for part, piece in zip(elements, pieces, strict=True):
        kind, columns = vtk_order(part.kind, part.nodes.shape[1])
        block = kind, piece.reshape(part.nodes.shape)[:, columns]
        if (k := topological_dimension[part.kind]) == top:
            body.append(block)
            tags.append(part.tags)
        else:
            for group in part.groups:
                groups[names.get((k, group), str(group))].append(block)
    patches = [(name, cells_of(points, blocks)) for name, blocks in groups.items()]
    return cells_of(points, body), np.concatenate(tags), patches
