"""geo-rom beside its peers, on the same data, split, machine and training time.

python benchmarks/accuracy.py DATA... --minutes 10 --seeds 3 --out results

The peers need `pip install nvidia-physicsnemo pina-mathlab ezyrb`, best in an environment of their
own. Each run has a process to itself and leaves a JSON file, so a second call makes only the runs
that are missing. The results are accuracy.md and accuracy.png.
"""

import argparse
import json
import multiprocessing
import resource
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import peers
import torch
from matplotlib.figure import Figure

import geo_rom
from geo_rom.files import atomic_path
from geo_rom.surrogate import describe
from geo_rom.training import presets

METHODS = ("geo-rom", "geo-rom-pod-rbf", "paper-preset", "transolver", "deeponet", "ezyrb")


def ours(data: geo_rom.MeshDataset, out: Path, **options: Any) -> dict[str, Any]:
    start = time.perf_counter()
    rom = geo_rom.fit(data, progress=False, **options)
    seconds = time.perf_counter() - start
    rom.save(out)
    curve = [(entry["seconds"], entry["validation"]) for entry in rom.record.history]
    curve = curve or [(seconds, None)]
    return scored(rom.evaluate, data) | {"weights": describe(rom)["weights"], "curve": curve}


def scored(evaluate: Any, data: geo_rom.MeshDataset) -> dict[str, float]:
    test, start = data.split("test"), time.perf_counter()
    errors = evaluate(test)
    return {
        "error": errors.relative_error,
        "weighted": errors.weighted_error,
        "prediction": (time.perf_counter() - start) / len(test),
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def run(folder: Path, method: str, minutes: float, seed: int, out: Path) -> dict[str, Any] | None:
    """One method's figures, or None where it does not apply. The split is the same for all."""
    data, model = geo_rom.MeshDataset(folder), out.with_suffix(".rom")
    torch.manual_seed(seed)
    if method == "geo-rom":
        return ours(data, model, minutes=minutes, seed=seed)
    if method == "geo-rom-pod-rbf":
        shared = len({case.topology for case in data.cases}) == 1
        return ours(data, model, model="pod-rbf") if shared else None
    if method == "paper-preset":
        name = data.case_options.get("name")
        known = name in presets.names()
        return ours(data, model, minutes=minutes, seed=seed, preset=name) if known else None
    peer = getattr(peers, method)(data, minutes)
    if peer is None:
        return None
    figures = scored(lambda test: peers.errors(peer.predict, test), data)
    return figures | {"weights": peer.weights, "curve": peer.curve}


def table(results: dict[str, dict[str, list[dict[str, Any]]]]) -> str:
    lines = [
        "| Data | Method | Test error | Weighted | Training, s | Weights | Peak GB | Predict, ms |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for name, methods in results.items():
        for method, runs in methods.items():
            mean = {key: np.mean([r[key] for r in runs]) for key in runs[0] if key != "curve"}
            spread = f" ± {np.std([r['error'] for r in runs], ddof=1):.1g}" if runs[1:] else ""
            lines.append(
                f"| {name} | {method} | {mean['error']:.2g}{spread} | {mean['weighted']:.2g} "
                f"| {runs[0]['curve'][-1][0]:.1f} | {mean['weights']:,.0f} | {mean['memory']:.1f} "
                f"| {1000 * mean['prediction']:.2f} |"
            )
    return "\n".join(lines) + "\n"


def figure(results: dict[str, dict[str, list[dict[str, Any]]]]) -> Figure:
    """Lines are validation errors during training, and dots the test errors at its end."""
    picture = Figure(figsize=(1.6 + 4.2 * len(results), 3.8), layout="constrained")
    panels, handles = picture.subplots(1, len(results), squeeze=False)[0], {}
    for axes, (name, methods) in zip(panels, results.items(), strict=True):
        for method, runs in methods.items():
            colour = f"C{METHODS.index(method)}"
            for each in runs:
                seconds, errors = np.array(each["curve"], dtype=float).T
                axes.loglog(seconds, errors, color=colour)
                (handles[method],) = axes.loglog(seconds[-1], each["error"], "o", color=colour)
        axes.set(title=name, xlabel="Training time, s", ylabel="Relative error")
        axes.grid(alpha=0.3)
    title = "Lines: validation\nDots: test"
    picture.legend(handles.values(), handles, loc="outside right center", title=title)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()

    results: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for folder, method, seed in product(options.data, options.methods, range(options.seeds)):
        path = options.out / f"{folder.name}-{method}-{options.minutes:g}min-seed{seed}.json"
        if not path.exists():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                figures = pool.submit(run, folder, method, options.minutes, seed, path).result()
            with atomic_path(path) as scratch:
                scratch.write_text(json.dumps(figures))
        if figures := json.loads(path.read_text()):
            results[folder.name][method].append(figures)
    with atomic_path(options.out / "accuracy.md") as scratch:
        scratch.write_text(table(results), encoding="utf-8")
        figure(results).savefig(scratch.with_suffix(".png"), dpi=130)
    print(table(results))


if __name__ == "__main__":
    main()
