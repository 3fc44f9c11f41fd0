"""Time and memory for a set of 100 cases × 60 steps × 105,000 nodes. Needs Linux and 15 GB of disk.

python benchmarks/large_dataset.py [--cases 100] [--steps 300] [--jobs J] [--folder DIR]

Memory is the peak, sampled every 20 ms, of the anonymous and shared-memory pages of the measured
process and all its workers. Mapped files do not count, since the system can drop those.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import psutil

SHAPE = (100, 35, 30)
TIMES = np.linspace(0.05, 3, 60)


def write_set(folder: Path, cases: int) -> None:
    """Heat that is carried along a box of tetrahedra, whose length and waist vary."""
    import pyvista as pv

    box = pv.RectilinearGrid(*(np.linspace(0, 1, count) for count in SHAPE)).to_tetrahedra(6)
    cells = box.cell_connectivity.reshape(-1, 4).astype(np.int32)
    rows = ["file,length,waist,speed"]
    samples = np.random.default_rng(0).uniform([2, 0, 0.5], [3, 0.4, 1], (cases, 3))
    for i, (length, waist, speed) in enumerate(samples):
        x, y, z = np.asarray(box.points).T
        points = np.column_stack([length * x, y * (1 - waist * np.sin(np.pi * x)), z / 2])
        with h5py.File(folder / f"run_{i}.h5", "w") as file:
            file["points"], file["cells"] = points, cells
            for step, t in enumerate(TIMES):
                front = 1 + np.tanh(2 * (speed * t - points[:, 0]))
                file[f"T{step}"] = (front * (1 + np.sin(np.pi * y) * z)).astype(np.float32)
        (folder / f"run_{i}.xdmf").write_text(xdmf(f"run_{i}.h5", len(points), len(cells)))
        rows.append(f"run_{i}.xdmf,{length},{waist},{speed}")
    (folder / "cases.csv").write_text("\n".join(rows))
    (folder / "geo-rom.toml").write_text('geometry = ["length", "waist"]')


def xdmf(file: str, points: int, cells: int) -> str:
    def item(name: str, shape: object, kind: str = "Float", size: int = 4) -> str:
        attributes = f'Format="HDF" Dimensions="{shape}" DataType="{kind}" Precision="{size}"'
        return f"<DataItem {attributes}>{file}:/{name}</DataItem>"

    mesh = (
        f'<Topology TopologyType="Tetrahedron" NumberOfElements="{cells}">'
        f"{item('cells', f'{cells} 4', 'Int')}</Topology>"
        f'<Geometry GeometryType="XYZ">{item("points", f"{points} 3", size=8)}</Geometry>'
    )
    grids = "\n".join(
        f'<Grid GridType="Uniform"><Time Value="{t}"/>{mesh}'
        f'<Attribute Name="T" Center="Node">{item(f"T{step}", points)}</Attribute></Grid>'
        for step, t in enumerate(TIMES)
    )
    series = f'<Grid GridType="Collection" CollectionType="Temporal">{grids}</Grid>'
    return f'<Xdmf Version="3.0"><Domain>{series}</Domain></Xdmf>'


def run_stage(stage: str, args: argparse.Namespace) -> None:
    """Print the time of one stage. Importing the package is not part of it."""
    import geo_rom
    from geo_rom.datasets.dataset import MeshDataset

    start = time.perf_counter()
    data = MeshDataset(args.folder / "data", cache=args.folder / "cache", jobs=args.jobs)
    result = {"snapshots": sum(len(case.times) for case in data.cases)}
    if stage == "train":
        with contextlib.redirect_stdout(sys.stderr):
            geo_rom.fit(data, steps=args.steps)
    print(json.dumps({"seconds": round(time.perf_counter() - start, 3), **result}))


def unbacked_bytes(process: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with contextlib.suppress(OSError):
                lines = Path(f"/proc/{member.pid}/status").read_text().splitlines()
                counts = [
                    line.split()[1] for line in lines if line.startswith(("RssAnon", "RssShmem"))
                ]
                total += 1024 * sum(map(int, counts))
    return total


def measure(stage: str, folder: Path) -> dict[str, object]:
    command = [sys.executable, *sys.argv, "--stage", stage, "--folder", str(folder)]
    peak, before = 0, os.times()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:
            peak = max(peak, unbacked_bytes(process))
            time.sleep(0.02)
        if child.returncode:
            sys.exit(f"The stage {stage} failed.")
        result = json.loads(child.communicate()[0])
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return {**result, "cpu_seconds_with_imports": round(cpu, 1), "peak_gb": round(peak / 1e9, 2)}


def gigabytes(folder: Path) -> float:
    return round(sum(file.stat().st_size for file in folder.rglob("*")) / 1e9, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--steps", type=int, default=300, help="training steps; 0 for none")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--folder", type=Path, help="where to put the temporary files")
    parser.add_argument("--stage", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.stage:
        return run_stage(args.stage, args)
    with tempfile.TemporaryDirectory(dir=args.folder) as name:
        folder = Path(name)
        (folder / "data").mkdir()
        write_set(folder / "data", args.cases)
        for stage in ("ingest", "reopen", "train")[: 3 if args.steps else 2]:
            print(stage, json.dumps(measure(stage, folder)), flush=True)
        print("size_gb", json.dumps({part: gigabytes(folder / part) for part in ("data", "cache")}))


if __name__ == "__main__":
    main()
