"""`geo-rom view`."""

import os
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def view(
    model: Annotated[
        Path | None, Argument(help="A model file. Without one, a trained heat exchanger.")
    ] = None,
    data: Annotated[
        Path | None, Argument(help="Its data folder. Optional if the model carries its mesh.")
    ] = None,
    split: Annotated[
        str | None, Option(help="The cases to list: test, val, train or all. By default, test.")
    ] = None,
    port: Annotated[int, Option(help="The port on 127.0.0.1. By default, a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
) -> None:
    """Explore a model in the browser, with sliders for time and every parameter."""
    from geo_rom import load, viz

    rom, cases = None if model is None else load(model), None
    if rom is not None and data is not None:
        cases = rom.open(data, split or "test")
        cases = cases if len(cases) or split else rom.open(data)
    with viz.view(rom, cases, port=port) as viewer, suppress(KeyboardInterrupt):
        print(f"Serving at {viewer.url} (Ctrl+C stops)", flush=True)
        # With no display, Python would start a text browser in this terminal.
        if browser and (
            sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
        ):
            webbrowser.open(viewer.url)
        viewer.wait()
