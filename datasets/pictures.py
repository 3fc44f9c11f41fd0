"""Draw two samples of each generated set, for the README beside this script.

Run: python datasets/pictures.py FOLDER [FOLDER ...]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pyvista as pv
from matplotlib.collections import PolyCollection

from geo_rom.cases import case_of_folder
from geo_rom.datasets.readers import read


def last_step(file: Path) -> pv.DataSet:
    """The last step without its boundary facets. A solid is cut at z = 0.2."""
    result = read(file)
    grid = result.step(max(0, len(result.times) - 1))
    grid = grid.extract_cells(grid["patch"] == 0)
    if grid.bounds.z_max > 0:
        return grid.slice("z", origin=(0, 0, 0.2)).triangulate()
    return grid.extract_surface(algorithm="dataset_surface").triangulate()


def draw(folder: Path) -> None:
    case = case_of_folder(folder)
    name = case.fields[0]
    samples = [last_step(file) for file in sorted(folder.glob("run_*"))[:2]]
    width, height = np.ptp(samples[0].points[:, :2], axis=0)
    layout, size = ((2, 1), (8, 14.5 * height / width + 0.3)) if width > 2 else ((1, 2), (8, 3.3))
    figure, panels = plt.subplots(*layout, figsize=size, layout="constrained")
    for panel, sample in zip(panels, samples, strict=True):
        points, triangles, values = sample.points[:, :2], sample.regular_faces, sample[name]
        label = name if values.ndim == 1 else f"|{name}|"
        values = values if values.ndim == 1 else np.linalg.norm(values, axis=1)
        if case.location == "cell":
            cells = PolyCollection(points[triangles], array=values, edgecolors="face")
            colours = panel.add_collection(cells)
        else:
            colours = panel.tripcolor(*points.T, triangles, values, shading="gouraud")
        panel.set(aspect="equal", xmargin=0, ymargin=0)
        panel.autoscale_view()
        figure.colorbar(colours, label=label, aspect=8 if width > 2 else 20, pad=0.02)
    figure.savefig(Path(__file__).with_name(f"{folder.name}.png"), dpi=100)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        draw(Path(argument))
