"""The wall time of each command, imports included, on a model and its cached data folder.

python benchmarks/commands.py MODEL DATA [MODEL DATA ...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import geo_rom


def commands(model: str, folder: str, out: str) -> dict[str, list[str]]:
    rom = geo_rom.load(model)
    test, schema = rom.open(folder, "test"), rom.record.schema
    mesh, values = f"{folder}/{test.cases[0].name}", test.parameters(0)
    every, shape = ([f"--set={n}={values[n]}" for n in own] for own in (values, schema.geometric))
    quantity = f"mean({next(iter(schema.fields))})"
    on_mesh = [model, "--mesh", mesh, *shape]
    study = ["study", "resolution", folder, "--steps=1"]
    return {
        "--help": ["--help"],
        "inspect MESH": ["inspect", mesh],
        "inspect DATA": ["inspect", folder],
        "inspect MODEL": ["inspect", model],
        "train --steps 1": ["train", folder, "--steps=1", f"--out={out}/m.rom"],
        "evaluate": ["evaluate", model, folder],
        "predict": ["predict", model, mesh, *every, f"--out={out}/p.pvd"],
        "plot": ["plot", model, folder, f"--out={out}/p.png"],
        "report": ["report", model, folder, f"--out={out}/r.html"],
        "sweep": ["sweep", *on_mesh, "-q", quantity, "--samples=1024", f"--out={out}/s.csv"],
        "optimize": ["optimize", *on_mesh, "--minimize", quantity],
        "pack": ["pack", folder, f"--out={out}/{Path(folder).name}.pack"],
        "study of two runs": [*study, "--fractions=0.5,1", f"--out={out}/{Path(folder).name}"],
        "view, until it serves": ["view", model, folder, "--no-browser"],
        "export": ["export", model, f"--out={out}/m.onnx"],
    }


def seconds(arguments: list[str]) -> float:
    start, command = time.perf_counter(), [sys.executable, "-m", "geo_rom", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        serving = any(line.startswith(b"Serving at") for line in child.stdout or ())
        if serving:
            child.terminate()
        elif child.wait():
            sys.exit(f"Failed: {command}")
        return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pairs = zip(sys.argv[1::2], sys.argv[2::2], strict=True)
        columns = [commands(*pair, scratch) for pair in pairs]
        for name in columns[0]:
            print(f"| `{name}` |", *(f"{seconds(own[name]):.1f} |" for own in columns), flush=True)
