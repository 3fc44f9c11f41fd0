from io import BytesIO
from unittest import mock

import numpy as np
import pytest
import pyvista as pv
from matplotlib import colormaps
from PIL import Image

import geo_rom
from geo_rom import demo, viz
from geo_rom.cases import load_case
from geo_rom.datasets.meshes import domain_of
from geo_rom.geometry.morph import Morph
from geo_rom.viz.explorer import Controls, Explorer

SHAPES = {
    "surface": lambda: pv.Sphere(theta_resolution=12, phi_resolution=12),
    "line": lambda: pv.Line((0, 0, 0), (1, 0, 0), resolution=30),
    "cloud": lambda: pv.PolyData(np.random.default_rng(0).random((300, 3))),
    "cells": lambda: pv.Plane(),
}


def pixels(source):
    return np.asarray(Image.open(source).convert("RGB")).astype(int)


def share_of(picture, colours):
    """The share of the pixels that are near a colour from the inner part of a colour map."""
    table = colormaps[colours](np.linspace(0.25, 0.9, 32), bytes=True)[:, :3]
    return (abs(picture[::3, ::3, None] - table).max(axis=3).min(axis=2) < 25).mean()


def test_panels_hold_the_truth_the_prediction_and_the_length_of_their_difference(
    flow_rom, flow_data
):
    mesh, parameters = flow_data.mesh(3), flow_data.parameters(3)
    u, predicted = mesh["velocity"], flow_rom.predict(mesh, parameters)["velocity"]
    figure = viz.compare(flow_rom, flow_data, flow_data.cases[3].name, field="velocity")
    truth, prediction, error = figure.panels
    for panel, vectors in (truth, u), (prediction, predicted), (error, u - predicted):
        assert panel.values == pytest.approx(np.linalg.norm(vectors, axis=1), abs=1e-5)
    both = np.concatenate([truth.values, prediction.values])
    assert truth.scale == prediction.scale
    assert truth.scale.limits == (both.min(), both.max())
    assert error.scale.limits == (0, error.values.max())


def test_a_saved_figure_has_colours_and_a_clear_margin(opengl, bars, tmp_path):
    viz.compare(*bars, time=0.5).save(tmp_path / "a.png", width=600)
    picture = pixels(tmp_path / "a.png")
    assert picture.shape[1] == 600
    assert share_of(picture, "viridis") > 0.08 and share_of(picture, "magma") > 0.01
    assert (picture[[0, -1]] == 255).all() and (picture[:, [0, -1]] == 255).all()


def test_a_plane_has_exactly_the_colour_of_its_value(opengl, flow_rom, flow_data, tmp_path):
    figure = viz.compare(flow_rom, flow_data, field="pressure")
    truth = figure.panels[0]
    truth.values[:] = np.dot(truth.scale.limits, [0.3, 0.7])
    figure.save(tmp_path / "a.png", width=600)
    for picture in pixels(tmp_path / "a.png"), pixels(BytesIO(figure.painted(width=600))):
        assert picture[70, 40] == pytest.approx(colormaps["viridis"](0.7, bytes=True)[:3], abs=2)


def test_the_views_of_a_plotter_share_one_camera(opengl, bars):
    plotter = viz.compare(*bars).plotter(off_screen=True)
    plotter.renderers[0].camera.position = (5, 6, 7)
    assert [view.camera.position for view in plotter.renderers] == [(5, 6, 7)] * 3
    assert len(plotter.scalar_bars) == 3
    plotter.close()


def test_an_animation_has_a_frame_for_each_step_and_bars_that_stay(opengl, bars, tmp_path):
    viz.animate(*bars, tmp_path / "a.gif", width=400, look="z", progress=False)
    with Image.open(tmp_path / "a.gif") as movie:
        assert movie.n_frames == 4
        first = np.asarray(movie.convert("L")).astype(int)
        movie.seek(3)
        change = abs(np.asarray(movie.convert("L")) - first)
    assert change.mean() > 2 and change[-18:].max() < 40


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kind_of_geometry_is_drawn_with_and_without_opengl(opengl, shape, tiny, tmp_path):
    sizes = np.linspace(1, 2, 6)
    meshes = [SHAPES[shape]().scale(size) for size in sizes]
    sites = [(mesh.cell_centers() if shape == "cells" else mesh).points for mesh in meshes]
    data = geo_rom.MeshDataset.from_arrays(meshes, {"u": [x[:, 0] for x in sites]}, {"a": sizes})
    rom = geo_rom.fit(data, steps=2, preset=tiny, progress=False)
    figure = viz.compare(rom, data)
    figure.save(tmp_path / "a.png", width=450)
    for picture in pixels(tmp_path / "a.png"), pixels(BytesIO(figure.painted(width=450))):
        assert share_of(picture[: -len(picture) // 3, :150], "viridis") > 0.002
    explorer = Explorer(rom, data)
    setup = explorer.setup()
    for cut in setup["cuts"]:
        frame = explorer.frame(Controls(**setup["controls"] | {"cut": cut, "quantity": "truth"}))
        assert frame["geometry"]["piece"]["cells"]


def test_on_shared_connectivity_the_basis_goes_back_to_the_mean_mesh(bars):
    rom, data = bars
    figure = viz.basis(rom, data, [0, 1], count=2, cut=viz.Cut("surface"))
    lengths = [data.parameters(case)["length"] for case in range(4)]
    drawn = [row[1].scene.piece.points[:, 0].max() for row in figure.rows]
    assert drawn == pytest.approx([*lengths[:2], np.mean(lengths), np.mean(lengths)])
    own, back = figure.rows[1][1], figure.rows[3][1]
    functions = rom.bind(data.mesh(1), data.parameters(1)).basis().numpy()
    mode = int(own.title.split()[-1])
    assert own.values == pytest.approx(functions[own.scene.piece.sites[:, 0], 0, mode - 1])
    assert back.values == pytest.approx(own.values)


def test_a_morph_carries_values_back_from_meshes_of_their_own(flow_rom, flow_data):
    reference = domain_of(demo.ellipse_mesh(0.8, 0.4, around=32))

    def morph(own):
        moved = demo.ellipse_mesh(own["length"], own["thickness"], around=32)
        return Morph(reference, moved.points[:, :2])

    with pytest.warns(UserWarning, match="no map"):
        assert len(viz.basis(flow_rom, flow_data).rows) == 2
    case = int(np.argmax([len(case.pos) for case in flow_data.cases]))
    figure = viz.basis(flow_rom, flow_data, [case], field="pressure", morph=morph)
    exact = demo.solve(**flow_data.parameters(case), around=32)["pressure"]
    back = figure.rows[1][0]
    assert back.scene.piece.points[:, :2] == pytest.approx(reference.nodes)
    assert np.linalg.norm(back.values - exact) < 0.1 * np.linalg.norm(exact)


def test_a_carried_mesh_gives_the_reference_for_cases_on_other_meshes(bars, names):
    rom, field = bars[0], names[0]
    meshes = [pv.ImageData(dimensions=(n, 3, 3), spacing=(1.5 / (n - 1), 0.5, 0.3)) for n in (5, 7)]
    data = geo_rom.MeshDataset.from_arrays(
        meshes,
        {field: [mesh.points[None, :, 0] for mesh in meshes]},
        {"length": [1.5, 1.5], names[1]: [1.4, 1.6]},
        times=[1.0],
    )
    back = viz.basis(rom, data, count=1).rows[3][0]
    x = back.scene.piece.points[:, 0]
    assert x.max() == pytest.approx(np.mean(rom.record.ranges["length"]), rel=1e-3)
    assert back.values == pytest.approx(1.5 * x / x.max(), abs=1e-2)


def test_a_generated_case_with_meshes_of_its_own_goes_back_by_its_map(tiny):
    pytest.importorskip("ngsolve")
    case = load_case("stenosis", remesh=True, mesh_size=0.15)
    rows = [dict(zip(case.ranges, row, strict=True)) for row in case.draw(4, seed=0)]
    meshes = [case.shape(row) for row in rows]
    values = {name: [row[name] for row in rows] for name in case.ranges}
    data = geo_rom.MeshDataset.from_arrays(meshes, {"x": [m.points[:, 0] for m in meshes]}, values)
    rom = geo_rom.fit(data, steps=2, preset=tiny, progress=False)
    with mock.patch.object(viz.reference, "generator_of", return_value=case):
        back = viz.basis(rom, data, [1], count=1).rows[1][0]
    moved = case.morph(back.scene.piece.points[:, :2], rows[1])
    assert back.values == pytest.approx(moved[:, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"case": 99}, "from 0 to 19"),
        ({"field": "heat"}, r"velocity\[2\], pressure"),
        ({"time": 1}, "steady"),
        ({"look": "up"}, "--look"),
    ],
)
def test_bad_options_are_named(flow_rom, flow_data, options, message):
    with pytest.raises(geo_rom.InputError, match=message):
        viz.compare(flow_rom, flow_data, **options)
