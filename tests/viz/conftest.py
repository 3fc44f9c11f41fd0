import shutil

import numpy as np
import pytest
import pyvista as pv

import geo_rom
from geo_rom.viz.rendering import has_opengl

FIELD = "<script>window.broken = 1</script> $x^{$"
RATE = "<img src=x onerror='window.broken = 1'>{{ 6 * 7 }}"
TIMES = [0.25, 0.5, 0.75, 1.0]


def bar(length, rate):
    """A box of hexahedra, and a wave [steps, n] that runs along it."""
    grid = pv.ImageData(dimensions=(9, 5, 4), spacing=(length / 8, 0.25, 0.2))
    grid = grid.cast_to_unstructured_grid()
    x, y, z = grid.points.T
    return grid, np.array([2 + z + (1 + y) * np.sin(2 * x - 3 * rate * t) for t in TIMES])


@pytest.fixture(scope="session")
def names():
    """A field and a physical parameter whose names are markup, a template and broken TeX."""
    return FIELD, RATE


@pytest.fixture(scope="session")
def bars(tiny):
    """An ensemble for an unsteady volume whose mesh stretches, and its test cases."""
    lengths, rates = np.random.default_rng(0).uniform(1, 2, (2, 44))
    meshes, values = zip(*map(bar, lengths, rates), strict=True)
    data = geo_rom.MeshDataset.from_arrays(
        meshes,
        {FIELD: values},
        {"length": lengths, RATE: rates},
        times=TIMES,
        geometry=["length"],
        split=["train"] * 20 + ["val"] * 20 + ["test"] * 4,
    )
    return geo_rom.fit(data, steps=50, ensemble=3, preset=tiny, progress=False), data.split("test")


@pytest.fixture(scope="session")
def opengl():
    if not has_opengl():
        pytest.skip("this machine has no OpenGL")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic", "--disable-3d-apis"]
        browser = driver.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens an address, and afterwards checks that the page had no error and asked no one else."""
    page = browser.new_page(viewport={"width": 900, "height": 600})
    page.set_default_timeout(90_000)
    errors, requests, own = [], [], ["data:", "blob:"]
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.on("websocket", lambda socket: requests.append(socket.url.replace("ws:", "http:")))

    def go(url):
        own.append(url)
        page.goto(url)
        return page

    yield go
    broken = page.evaluate("window.broken")
    page.close()
    assert not errors and not broken
    assert requests and all(url.startswith(tuple(own)) for url in requests)
