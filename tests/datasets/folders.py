"""Small data folders with known contents."""

import numpy as np
import pyvista as pv

from geo_rom.datasets.dataset import MeshDataset


def rectangle(width=1.0, cells=3, **fields):
    """Triangles on [0, width] × [0, 1]. Each field is a function of the points."""
    image = pv.ImageData(
        dimensions=(cells + 1, cells + 1, 1), spacing=(width / cells, 1 / cells, 1)
    )
    grid = image.cast_to_unstructured_grid().triangulate()
    for name, function in fields.items():
        grid.point_data[name] = function(np.asarray(grid.points, dtype=float))
    return grid


def write_table(folder, header, rows):
    folder.mkdir(exist_ok=True)
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (folder / "cases.csv").write_text("\n".join(lines) + "\n")


def write_family(folder, count=4):
    """Case i is 1 + i / 4 wide, has its own resolution, and holds u = load · x."""
    rows = [(f"case_{i}.vtu", 1 + i / 4, 0.5 + i) for i in range(count)]
    write_table(folder, "file,width,load", rows)
    for i, (file, width, force) in enumerate(rows):
        rectangle(width, 2 + i, u=lambda p, force=force: force * p[:, 0]).save(folder / file)
    return folder


def write_series(path, steps):
    """A PVD file of (time, mesh) pairs."""
    items = []
    for i, (time, mesh) in enumerate(steps):
        mesh.save(path.with_name(f"{path.stem}_{i}.vtu"))
        items.append(f'<DataSet timestep="{time}" file="{path.stem}_{i}.vtu"/>')
    body = "\n".join(items)
    path.write_text(f'<VTKFile type="Collection"><Collection>\n{body}\n</Collection></VTKFile>')


def load(folder, **options):
    return MeshDataset(folder, cache=folder.parent / "cache", jobs=1, progress=False, **options)


def entries(folder):
    """The names of the cache entries that `load` has written."""
    return {path.name for path in (folder.parent / "cache").glob(f"{folder.name}-*/*.entry")}
