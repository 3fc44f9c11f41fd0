"""Remake every picture of the gallery.

    python viz/gallery.py MODELS DATA [NAME ...]

MODELS holds <case>.rom and DATA holds the folder <case>, for each case in `PICTURES`. Names choose
some of the pictures. The screenshots need Playwright, and chromium on the PATH.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

import geo_rom
from geo_rom import MeshDataset, Surrogate, viz

WIDTH = 1400


def comparison(rom: Surrogate, data: MeshDataset, path: Path) -> None:
    """Truth, prediction and error of the first test case."""
    viz.compare(rom, data).save(path, width=WIDTH)


def basis(rom: Surrogate, data: MeshDataset, path: Path) -> None:
    """Basis functions on two geometries, and morphed back."""
    viz.basis(rom, data).save(path, width=WIDTH)


def section(rom: Surrogate, data: MeshDataset, path: Path) -> None:
    """The middle plane of a volume, face on."""
    viz.compare(rom, data, cut=viz.Cut("slice", axis="z"), look="z").save(path, width=1000)


def isosurface(rom: Surrogate, data: MeshDataset, path: Path) -> None:
    """Where the temperature is 3."""
    viz.compare(rom, data, 1, cut=viz.Cut("isosurface", at=3)).save(path, width=1800)


def animation(rom: Surrogate, data: MeshDataset, path: Path) -> None:
    """The first field over time."""
    field = next(iter(rom.record.schema.fields))
    viz.animate(rom, data, path, field=field, width=700, frames=50)


def viewer(rom: Surrogate, data: MeshDataset, path: Path) -> None:
    """A screenshot of the viewer."""
    with viz.view(rom, data) as running, page_at(running.url, 1280, 760) as page:
        page.wait_for_selector('[data-drawn="1"]', timeout=120_000)
        page.get_by_label("Case", exact=True).select_option(index=2)
        page.wait_for_selector('[data-drawn="2"]', timeout=120_000)
        page.screenshot(path=path)


def report(rom: Surrogate, data: MeshDataset, path: Path) -> None:
    """A screenshot of the top of a report."""
    with tempfile.TemporaryDirectory() as folder:
        viz.report(rom, data, Path(folder, "report.html"))
        with page_at(Path(folder, "report.html").as_uri(), 1180, 1000) as page:
            page.screenshot(path=path)


@contextmanager
def page_at(url: str, width: int, height: int) -> Iterator[Any]:
    """A page in headless Chromium."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": height})
        page.goto(url)
        yield page
        browser.close()


PICTURES: dict[str, tuple[str, Callable[[Surrogate, MeshDataset, Path], None]]] = {
    "viewer.png": ("heat-exchanger", viewer),
    "heat-exchanger.png": ("heat-exchanger", section),
    "heat-exchanger-isosurface.png": ("heat-exchanger", isosurface),
    "report.png": ("heat-exchanger", report),
    "stenosis.png": ("stenosis", comparison),
    "plate.png": ("plate", comparison),
    "plate-basis.png": ("plate", basis),
    "cylinder.webp": ("cylinder", animation),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(PICTURES)}")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "pictures")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PICTURES):
        parser.error(f"there is no picture {', '.join(unknown)}")
    options.out.mkdir(exist_ok=True)
    for name in options.names or PICTURES:
        (case, draw), path = PICTURES[name], options.out / name
        if not (model := options.models / f"{case}.rom").is_file():
            print(f"Skipped {name}: there is no {model}")
            continue
        rom = geo_rom.load(model)
        draw(rom, rom.open(options.data / case, "test"), path)
        if path.suffix == ".png":
            Image.open(path).convert("RGB").save(path, optimize=True)
        print(f"Wrote {path}, {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
