from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import pyvista as pv

import geo_rom
from geo_rom import viz
from geo_rom.viz import explorer
from geo_rom.viz.explorer import Controls, Explorer
from geo_rom.viz.viewer import EXCHANGER

pytest.importorskip("trame")
pytestmark = pytest.mark.filterwarnings("ignore::geo_rom.ExtrapolationWarning")


@pytest.fixture(scope="module")
def viewer(bars):
    with viz.view(*bars) as running:
        yield running


def opened(visit, viewer):
    page = visit(viewer.url)
    page.wait_for_selector('[data-drawn="1"]')
    return page


def change(page, label, value):
    """Set a control, wait for the new picture, and check that it is new."""
    drawn, picture = page.get_attribute(".viewer", "data-drawn"), page.locator("canvas")
    before = picture.evaluate("(canvas) => canvas.toDataURL()")
    control = page.get_by_label(label, exact=True)
    if isinstance(value, str):
        control.select_option(value)
    else:
        control.fill(f"{value:g}")
    page.wait_for_selector(f'.viewer[aria-busy="false"]:not([data-drawn="{drawn}"])')
    assert picture.evaluate("(canvas) => canvas.toDataURL()") != before


def shown(page):
    """The vertices that the browser draws, and their values."""
    points, middle = page.evaluate(
        "[[...geoRom.stage.scene.piece.points], geoRom.stage.scene.middle]"
    )
    values = page.evaluate("[...geoRom.stage.layers[0].values]")
    return np.reshape(points, (-1, 3)) + middle, np.array(values)


def assert_shows(page, mesh, array):
    points, values = shown(page)
    gaps = np.linalg.norm(points[:, None] - mesh.points, axis=2)
    assert gaps.min(axis=1).max() < 1e-5
    assert values == pytest.approx(array[gaps.argmin(axis=1)], abs=1e-4)


def test_sliders_change_the_picture_to_what_predict_gives(bars, names, viewer, visit, tmp_path):
    (rom, data), (field, rate) = bars, names
    page, parameters = opened(visit, viewer), data.parameters(0)
    change(page, "Cut", "surface")
    for label, value in ("Time", 0.4), (rate, 1.75), ("length", 1.25):
        change(page, label, value)
        parameters |= {} if label == "Time" else {label: value}
        expected = rom.predict(None if label == "length" else data.mesh(0), parameters, time=0.4)
        assert_shows(page, expected, expected[field])
    assert shown(page)[0][:, 0].max() == pytest.approx(1.25, rel=1e-3)
    assert page.get_by_label("length", exact=True).get_attribute("max") == str(
        rom.record.ranges["length"][1]
    )
    assert page.inner_text(".label") == field and rate in page.inner_text("aside")

    with page.expect_download() as download:
        page.get_by_text("Download VTU").click()
    download.value.save_as(tmp_path / "a.vtu")
    assert pv.read(tmp_path / "a.vtu")[field] == pytest.approx(expected[field], abs=1e-5)


def test_each_quantity_and_cut_is_shown(bars, names, viewer, visit):
    (rom, data), page = bars, opened(visit, viewer)
    for cut in "clip", "isosurface", "inside", "surface":
        change(page, "Cut", cut)
    change(page, "Case", data.cases[2].name)
    change(page, "length", 1.5)
    mesh, bound = data.mesh(2, 3), rom.bind(data.mesh(2), data.parameters(2))
    truth = data.cases[2].y[:, 3, 0]
    for quantity, array in {
        "truth": truth,
        "error": abs(bound.values()[3, :, 0] - truth),
        "band": bound.band()[3, :, 0],
        "basis": bound.basis()[:, 0, 0].numpy(),
    }.items():
        change(page, "Show", quantity)
        assert_shows(page, mesh, array)
    change(page, "Show", "truth")
    change(page, names[1], 1.5)
    assert page.inner_text("figcaption") == "Prediction, t = 1"
    page.get_by_text("Play").click()
    page.get_by_text("Prediction, t = 0.5").wait_for()


def test_a_pixel_has_the_colour_of_the_value_under_it(bars, viewer, visit):
    (rom, data), page = bars, opened(visit, viewer)
    page.locator("canvas").hover()
    mesh = rom.predict(data.mesh(0), data.parameters(0), time=1)
    value = pv.PolyData([mesh.center]).sample(mesh)[mesh.active_scalars_name][0]
    assert float(page.inner_text(".probe").split()[-1]) == pytest.approx(value, abs=0.05)
    colour, palette, (low, high) = page.locator("canvas").evaluate(
        """(c) => [[...c.getContext("2d").getImageData(c.width / 2, c.height / 2, 1, 1).data],
                   geoRom.stage.layers[0].palette, geoRom.stage.layers[0].range]"""
    )
    assert colour[:3] == pytest.approx(palette[int(256 * (value - low) / (high - low))], abs=8)


def test_with_no_way_to_mesh_a_geometric_slider_picks_a_case(flow_rom, flow_data, visit):
    with viz.view(flow_rom, flow_data) as viewer:
        page = opened(visit, viewer)
        lengths = np.array([flow_data.parameters(case)["length"] for case in range(20)])
        change(page, "length", 0.9)
        mesh = flow_data.mesh(int(abs(lengths - 0.9).argmin()))
        assert shown(page)[0] == pytest.approx(mesh.points, abs=1e-5)


def test_time_and_physical_parameters_reuse_the_basis_and_the_geometry(bars, monkeypatch):
    rom, data = bars
    own = Explorer(rom, data)
    start = own.setup()["controls"]
    key = own.frame(Controls(**start))["key"]
    monkeypatch.setattr(rom, "basis", None)
    values = [
        1.5 if name != "length" else v for name, v in zip(own.names, own.cases[0], strict=True)
    ]
    assert own.frame(Controls(**start | {"time": 0.3, "values": values}), key)["geometry"] is None
    with pytest.raises(geo_rom.InputError, match="No simulation"):
        own.frame(Controls(**start | {"values": values, "quantity": "truth"}))


def test_the_viewer_serves_only_its_own_files_to_its_own_pages(viewer):
    def status(path, **headers):
        connection = HTTPConnection("127.0.0.1", urlsplit(viewer.url).port)
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    assert viewer.url.startswith("http://127.0.0.1:") and viewer.url in viewer._repr_html_()
    assert status("/index.html") == status("/geo-rom/scene.js") == 200
    for path in "/geo-rom/../viewer.py", "/geo-rom/%2e%2e/viewer.py", "/pyproject.toml", __file__:
        assert status(path) in (403, 404)
    assert status("/index.html", Host="elsewhere.invalid") == 403
    assert status("/ws", Origin="http://elsewhere.invalid") == 403


def test_a_port_in_use_is_named(bars, viewer):
    with pytest.raises(geo_rom.InputError, match="in use"):
        viz.view(*bars, port=urlsplit(viewer.url).port)


def test_the_shipped_exchanger_is_small_and_needs_no_solver(monkeypatch):
    folder = Path(str(EXCHANGER))
    assert sum(file.stat().st_size for file in folder.iterdir()) < 3e6
    monkeypatch.setattr(explorer, "generator_of", lambda _: None)
    rom = geo_rom.load(folder / "model.rom")
    data = rom.open(folder, "test")
    assert len(data.cases) >= 3 and rom.evaluate(data).relative_error < 0.1
    own = Explorer(rom, data)
    setup = own.setup()
    assert setup["shapes"] == "listed"
    assert own.frame(Controls(**setup["controls"] | {"case": 1, "values": own.cases[1]}))["values"]


def test_a_generated_set_is_meshed_anew_for_a_new_shape(visit):
    pytest.importorskip("ngsolve")
    with viz.view() as viewer:
        page = opened(visit, viewer)
        change(page, "port_width", 0.5)
        points, _ = shown(page)
        assert np.ptp(points[points[:, 0] < -0.05, 1]) == pytest.approx(0.5, abs=1e-5)
