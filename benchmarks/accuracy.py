"""geo-rom beside its peers, on the same data, split, machine and training time.

python benchmarks/accuracy.py DATA... --minutes 10 --seeds 3 --out results

The peers need `pip install nvidia-physicsnemo pina-mathlab ezyrb`, best in an environment of their
own. Each run has a process to itself and leaves a JSON file, so a second call makes only the runs
that are missing. accuracy.md and accuracy.png show all runs in the folder. Only geo-rom's own
networks get several seeds. With `--jobs`, runs go side by side and share out the cores.
"""

import argparse
import json
import multiprocessing
import os
import resource
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import peers
import torch
from matplotlib.figure import Figure

import geo_rom
from geo_rom.files import atomic_path
from geo_rom.surrogate import describe
from geo_rom.training import precision, presets

SEEDED = ("geo-rom", "geo-rom-linear")
METHODS = (*SEEDED, "geo-rom-pod-rbf", "paper-preset", "transolver", "deeponet", "ezyrb")
Results = dict[str, dict[str, list[dict[str, Any]]]]


def ours(data: geo_rom.MeshDataset, out: Path, **options: Any) -> dict[str, Any]:
    start = time.perf_counter()
    rom = geo_rom.fit(data, progress=False, **options)
    seconds = time.perf_counter() - start
    rom.save(out)
    curve = [(entry["seconds"], entry["validation"]) for entry in rom.record.history]
    curve = curve or [(seconds, None)]
    return scored(rom.evaluate, data) | {"weights": describe(rom)["weights"], "curve": curve}


def scored(evaluate: Any, data: geo_rom.MeshDataset, most: int | None = None) -> dict[str, float]:
    test, start = peers.sample(data.split("test"), most), time.perf_counter()
    errors = evaluate(test)
    return {
        "error": errors.relative_error,
        "weighted": errors.weighted_error,
        "prediction": (time.perf_counter() - start) / len(test),
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def run(folder: Path, method: str, seed: int, out: Path, options: argparse.Namespace) -> None:
    """Write one method's figures to `out`, or null where it does not apply."""
    torch.manual_seed(seed)
    figures = measured(folder, method, options.minutes, seed, out, options.linear)
    with atomic_path(out) as scratch:
        labels = {"data": folder.name, "method": method, "cores": torch.get_num_threads()}
        scratch.write_text(json.dumps(figures and figures | labels))


def measured(
    folder: Path, method: str, minutes: float, seed: int, out: Path, linear: list[str]
) -> dict[str, Any] | None:
    """The split is the same for all methods and seeds."""
    data, model = geo_rom.MeshDataset(folder), out.with_suffix(".rom")
    if method == "geo-rom":
        return ours(data, model, minutes=minutes, seed=seed)
    if method == "geo-rom-linear":
        if not linear or not set(linear) <= set(data.schema.physical):
            return None
        return ours(geo_rom.MeshDataset(folder, linear=linear), model, minutes=minutes, seed=seed)
    if method == "geo-rom-pod-rbf":
        shared = len({case.topology for case in data.cases}) == 1
        return ours(data, model, model="pod-rbf") if shared else None
    if method == "paper-preset":
        name = data.case_options.get("name")
        known = name in presets.names()
        return ours(data, model, minutes=minutes, seed=seed, preset=name) if known else None
    with precision.onednn_products():  # The peers get the quicker matrix products too.
        peer = getattr(peers, method)(data, minutes)
    if peer is None:
        return None
    figures = scored(lambda test: peers.errors(peer.predict, test), data, peer.scored)
    return figures | {"weights": peer.weights, "curve": peer.curve}


def collected(folder: Path) -> Results:
    """By data set, and then by method and budget, the runs of all seeds."""
    results: Results = defaultdict(lambda: defaultdict(list))
    found = ((json.loads(path.read_text()), path) for path in sorted(folder.glob("*-seed*.json")))
    runs = [(each, path.stem.rpartition("-seed")[0]) for each, path in found if each]
    for each, name in sorted(runs, key=lambda pair: METHODS.index(pair[0]["method"])):
        results[each["data"]][name].append(each)
    return results


def table(results: Results) -> str:
    lines = [
        "| Data | Method | Training, s | Cores | Test error | Weighted | Weights | Peak GB "
        "| Predict, ms |",
        "|---" * 9 + "|",
    ]
    for name, methods in results.items():
        for runs in methods.values():
            keys = ("error", "weighted", "weights", "memory", "prediction")
            mean, first = {key: np.mean([r[key] for r in runs]) for key in keys}, runs[0]
            errors = [each["error"] for each in runs]
            spread = f" ({min(errors):.2g} to {max(errors):.2g})" if runs[1:] else ""
            milliseconds = float(f"{1000 * mean['prediction']:.2g}")
            lines.append(
                f"| {name} | {first['method']} | {first['curve'][-1][0]:.3g} | {first['cores']} "
                f"| {mean['error']:.2g}{spread} | {mean['weighted']:.2g} | {mean['weights']:,.0f} "
                f"| {mean['memory']:.1f} | {milliseconds:g} |"
            )
    return "\n".join(lines) + "\n"


def figure(results: Results) -> Figure:
    """Lines are validation errors during training, and dots the test errors at its end."""
    columns = min(3, len(results))
    rows = -(-len(results) // columns)
    picture, handles = Figure(figsize=(1.8 + 3.8 * columns, 3.4 * rows), layout="constrained"), {}
    for number, (name, methods) in enumerate(results.items(), start=1):
        axes = picture.add_subplot(rows, columns, number)
        for each in chain(*methods.values()):
            method, colour = each["method"], f"C{METHODS.index(each['method'])}"
            seconds, errors = np.array(each["curve"], dtype=float).T
            axes.loglog(seconds, errors, color=colour, linewidth=1)
            (handles[method],) = axes.loglog(seconds[-1], each["error"], "o", color=colour)
        axes.set(title=name, xlabel="Training time, s", ylabel="Relative error")
        axes.grid(alpha=0.3)
    title = "Lines: validation\nDots: test"
    picture.legend(handles.values(), handles, loc="outside right center", title=title)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--linear", nargs="+", default=[], help="for geo-rom-linear")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()

    os.environ["OMP_NUM_THREADS"] = str(max(1, torch.get_num_threads() // options.jobs))
    spawn, started = multiprocessing.get_context("spawn"), []
    with ProcessPoolExecutor(options.jobs, spawn, max_tasks_per_child=1) as pool:
        for folder, method in product(options.data, options.methods):
            for seed in range(options.seeds if method in SEEDED else 1):
                path = (
                    options.out / f"{folder.name}-{method}-{options.minutes:g}min-seed{seed}.json"
                )
                if not path.exists():
                    started.append(pool.submit(run, folder, method, seed, path, options))
    for each in started:
        each.result()
    results = collected(options.out)
    with atomic_path(options.out / "accuracy.md") as scratch:
        scratch.write_text(table(results), encoding="utf-8")
    with atomic_path(options.out / "accuracy.png") as scratch:
        figure(results).savefig(scratch, dpi=110)
    print(table(results))


if __name__ == "__main__":
    main()
