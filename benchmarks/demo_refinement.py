"""The demo model's error on its test geometries, and on meshes of them with ten times the nodes.

geo-rom demo && python benchmarks/demo_refinement.py geo-rom-demo
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import geo_rom
from geo_rom import demo

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    rom = geo_rom.load(folder / "model.rom")
    with tempfile.TemporaryDirectory() as finer:
        demo.write_cases(Path(finer), refinement=10.5)
        for data in (folder / "data", finer):
            test = rom.open(data, "test")
            errors = rom.evaluate(test)
            fields = {name: round(own.relative_error, 5) for name, own in errors.fields.items()}
            nodes = np.mean([len(case.pos) for case in test.cases])
            print(f"{len(test)} shapes of {nodes:,.0f} nodes: {errors.relative_error:.5f} {fields}")
