"""A model of the morphed stenosis, on fresh meshes of its test shapes.

python benchmarks/fresh_mesh.py MODEL DATA
"""

import sys

import numpy as np

import geo_rom
from geo_rom.cases import case_of_folder
from geo_rom.geometry.interpolation import interpolation_matrix

SHAPES = 8

if __name__ == "__main__":
    rom = geo_rom.load(sys.argv[1])
    test = rom.open(sys.argv[2], "test").select(range(SHAPES))
    remeshed, rows = case_of_folder(sys.argv[2], remesh=True), []
    for number, case in enumerate(test.cases):
        truth = remeshed.simulate(test.parameters(number)).snapshot()
        morphed = interpolation_matrix(test.domain(number), truth.points[:, :2]) @ case.y[:, 0]
        predicted = rom.predict(truth, test.parameters(number))["velocity"]
        size = np.linalg.norm(truth["velocity"])
        rows.append([np.linalg.norm(u - truth["velocity"]) / size for u in (predicted, morphed)])
    error, difference = np.mean(rows, axis=0)
    print(f"On the morphed mesh: {rom.evaluate(test).relative_error:.3g}")
    print(f"On fresh meshes: {error:.3g}; the solver's two results differ by {difference:.3g}")
