"""Small data sets on one morphed mesh, with fields in closed form."""

import numpy as np
import pyvista as pv

from geo_rom import MeshDataset


def mesh(width, count=9):
    side = np.linspace(0, 1, count)
    return pv.RectilinearGrid(width * side, side**1.5, [0.0]).cast_to_unstructured_grid()


def field(grid, speed, t=1.0):
    x, y = np.array(grid.points[:, :2]).T
    return np.column_stack([2 + np.sin(speed * x + y - t), 10 * np.cos(x * y + speed * t)])


def family(cases=40, *, times=None, mesh_of=lambda width, number: mesh(width), name="u", val=4):
    """`times` maps the number of a case to its time grid."""
    width, speed = np.random.default_rng(0).uniform(1, 2, (2, cases))
    grids = [mesh_of(w, number) for number, w in enumerate(width)]
    grid_times = times and [np.asarray(times(number), float) for number in range(cases)]
    values = [
        np.array([field(g, s, t) for t in grid_times[number]]) if times else field(g, s)
        for number, (g, s) in enumerate(zip(grids, speed, strict=True))
    ]
    parameters = {"width": width, "speed": speed}
    split = ["train"] * (cases - 4 - val) + ["val"] * val + ["test"] * 4
    return MeshDataset.from_arrays(
        grids, {name: values}, parameters, times=grid_times, geometry=["width"], split=split
    )


def remeshed(cases=14):
    return family(cases, mesh_of=lambda width, number: mesh(width, 7 + number % 3))
