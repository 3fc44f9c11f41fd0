"""Remake the heat exchanger that `geo-rom view` opens: a model, and a few coarse test cases.

    python viz/ship_exchanger.py MODEL DATA

DATA is a folder from `geo-rom generate heat-exchanger`, and MODEL was trained on it. Each case is
meshed coarsely by NGSolve, and its truth is the fine solution at the coarse nodes.
"""

import argparse
import csv
import shutil
import tempfile
from pathlib import Path

import h5py
import numpy as np

import geo_rom
from geo_rom.cases import Simulation, case_of_folder
from geo_rom.geometry.interpolation import interpolation_matrix
from geo_rom.viz.viewer import EXCHANGER

MOST_BYTES = 3_000_000
EVERY = 4
"""One saved step in this many is kept."""
BITS = 12
"""Temperatures are rounded to 2⁻¹² of their range, which lets them compress."""


def write_case(data: geo_rom.MeshDataset, number: int, mesh_size: float, path: Path) -> None:
    """One case on a coarse mesh, as compressed VTKHDF."""
    case, (field,) = data.cases[number], data.schema.fields
    grid = case_of_folder(data.root, mesh_size=mesh_size).shape(data.parameters(number))
    grid.points = grid.points.astype(np.float32)
    steps = np.arange(len(case.times))[::-EVERY][::-1]
    values = (interpolation_matrix(data.domain(number), grid.points) @ case.y[:, steps, 0]).T
    unit = 2.0 ** (np.ceil(np.log2(np.ptp(values))) - BITS)
    rounded = (np.round(values / unit) * unit + 0).astype(np.float32)
    Simulation(grid, {field: rounded}, "point", case.times[steps]).save(path)
    plain = path.rename(path.with_suffix(".plain"))
    with h5py.File(plain) as source, h5py.File(path, "w") as target:

        def copy(name: str, item: h5py.Group | h5py.Dataset) -> None:
            if isinstance(item, h5py.Group):
                target.require_group(name).attrs.update(item.attrs)
            else:
                packing = {"compression": 9, "shuffle": True, "chunks": item.shape}
                target.create_dataset(name, data=item, **(packing if item.size > 500 else {}))

        source.visititems(copy)
    plain.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=4, help="the first this many test cases")
    parser.add_argument("--mesh-size", type=float, default=0.1)
    parser.add_argument("--out", type=Path, default=Path(str(EXCHANGER)))
    options = parser.parse_args()

    rom = geo_rom.load(options.model)
    data = rom.open(options.data, "test").select(range(options.cases))
    with tempfile.TemporaryDirectory() as scratch:
        folder, names = Path(scratch), list(rom.record.ranges)
        shutil.copyfile(options.model, folder / "model.rom")
        settings = (options.data / "geo-rom.toml").read_text().partition("[case.options]")[0]
        settings += f"[case.options]\nmesh_size = {options.mesh_size}\n"
        (folder / "geo-rom.toml").write_text(settings)
        rows = [["file", *names, "split"]]
        for number in range(options.cases):
            file, parameters = f"exchanger_{number + 1}.vtkhdf", data.parameters(number)
            write_case(data, number, options.mesh_size, folder / file)
            rows.append([file, *(repr(parameters[name]) for name in names), "test"])
        with (folder / "cases.csv").open("w", newline="") as stream:
            csv.writer(stream, lineterminator="\n").writerows(rows)

        size = sum(file.stat().st_size for file in folder.iterdir())
        if size > MOST_BYTES:
            parser.error(f"that takes {size:,} bytes. Lower --cases or raise --mesh-size.")
        fine, coarse = (rom.evaluate(own).relative_error for own in (data, rom.open(folder)))
        for old in options.out.glob("exchanger_*.vtkhdf"):
            old.unlink()
        options.out.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            shutil.copyfile(file, options.out / file.name)
    print(f"Wrote {size:,} bytes to {options.out}")
    print(f"Relative error: {coarse:.3g} on these meshes, {fine:.3g} on the original ones")


if __name__ == "__main__":
    main()
