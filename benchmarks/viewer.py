"""Time from a slider's move to the new picture, in headless Chromium, at about 100,000 nodes.

    python benchmarks/viewer.py [--nodes N] [--moves K]

Needs the viewer and fem extras, Playwright, and chromium on the PATH. The server and the browser
share the machine. The CPU column is the time that both used together, which bounds the wall-clock
time of an idle machine when this one is busy.
"""

import argparse
import shutil

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright

import geo_rom
from geo_rom import demo, viz
from geo_rom.cases import case_of_folder
from geo_rom.viz.viewer import EXCHANGER

# Resolves once the browser has presented the frame after the one in which the canvas changed.
MOVE = """(slider, share) => new Promise((done) => {
  const started = performance.now();
  const watcher = new MutationObserver(() => {
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  });
  watcher.observe(document.querySelector(".viewer"), { attributeFilter: ["data-drawn"] });
  slider.value = +slider.min + share * (slider.max - slider.min);
  slider.dispatchEvent(new Event("input"));
})"""


def exchanger(nodes: int) -> tuple[geo_rom.Surrogate, geo_rom.MeshDataset]:
    """The shipped model on a fine mesh. Its own prediction stands in for the truth."""
    rom = geo_rom.load(str(EXCHANGER / "model.rom"))
    parameters, schema = rom.open(str(EXCHANGER)).parameters(0), rom.record.schema
    case = case_of_folder(str(EXCHANGER), mesh_size=0.047 * (100_000 / nodes) ** (1 / 3))
    mesh = case.shape(parameters)
    return rom, geo_rom.MeshDataset.from_arrays(
        [mesh],
        {"temperature": [rom.bind(mesh, parameters).values()[..., 0]]},
        {name: [value] for name, value in parameters.items()},
        times=rom.record.times,
        split=["test"],
        patch_array=schema.patch_array,
        patches=schema.patch_ids,
    )


def plane(nodes: int) -> tuple[geo_rom.Surrogate, geo_rom.MeshDataset]:
    """A barely trained model of the usual size, on a plane mesh whose every node is drawn."""

    def flows(values: np.ndarray, around: int) -> geo_rom.MeshDataset:
        meshes = [demo.solve(*row, around=around) for row in values]
        parameters = dict(zip(demo.RANGES, values.T, strict=True))
        return geo_rom.MeshDataset.from_arrays(
            meshes, ["velocity", "pressure"], parameters, geometry=["length", "thickness"]
        )

    values = np.random.default_rng(0).uniform(*np.array([*demo.RANGES.values()]).T, (12, 3))
    rom = geo_rom.fit(flows(values, 32), steps=5, progress=False)
    return rom, flows(values[:1], round((4 * nodes) ** 0.5) + 8)


def cpu_seconds() -> float:
    """Of this process and the browser, less Playwright's driver."""
    own = psutil.Process()
    browser = [child for child in own.children(recursive=True) if "chrom" in child.name()]
    return sum(sum(process.cpu_times()[:2]) for process in [own, *browser])


def measure(browser: Browser, url: str, rows: list[tuple[str, str]], moves: int) -> None:
    """Print a line for each cut and slider."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(url)
    page.wait_for_selector('[data-drawn="1"]', timeout=120_000)
    print(page.get_by_role("status").inner_text())
    for cut, name in rows:
        page.get_by_label("Cut", exact=True).select_option(cut)
        page.wait_for_selector('[aria-busy="false"]')
        slider = page.get_by_label(name, exact=True)
        slider.evaluate(MOVE, 0.45)
        before = cpu_seconds()
        wall = [slider.evaluate(MOVE, share) for share in np.linspace(0.5, 0.95, moves)]
        cpu = 1000 * (cpu_seconds() - before) / moves
        median, slowest = np.median(wall), max(wall)
        print(f"  {cut:11}{name:10} median {median:4.0f} ms, max {slowest:4.0f}, CPU {cpu:4.0f}")
    page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--moves", type=int, default=20)
    options = parser.parse_args()
    cuts = [("slice", "Time"), ("slice", "viscosity"), ("clip", "Time"), ("isosurface", "Time")]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        for make, rows in ((exchanger, cuts), (plane, [("surface", "angle")])):
            with viz.view(*make(options.nodes)) as viewer:
                measure(browser, viewer.url, rows, options.moves)
        browser.close()


if __name__ == "__main__":
    main()
