import numpy as np
import pytest

import geo_rom
from geo_rom import design as work

runtime = pytest.importorskip("onnxruntime")


def session(path):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    return runtime.InferenceSession(path, options)


@pytest.mark.parametrize("name", ["remeshed", "ensemble", "cells", "pod-dl-rom", "pod-rbf"])
def test_onnx_runtime_matches_predict(models, run, strip, design, name, tmp_path):
    run("export", models(name), "--out", tmp_path / "m.onnx")
    rom, graph = geo_rom.load(models(name)), session(tmp_path / "m.onnx")
    names = [output.name for output in graph.get_outputs()]
    assert len(names) == (6 if rom.band else 2)
    assert geo_rom.__path__[0].encode() not in (tmp_path / "m.onnx").read_bytes()
    for size, times in ((7, [0.4]), (7 if "pod" in name else 19, [0.1, 0.2, 0.7, 1])):
        mesh, time = strip(**design, size=size), times if rom.record.schema.unsteady else None
        expected = rom.predict(mesh, design, time=time)
        results = graph.run(None, work.onnx_inputs(rom, mesh, design, time=time))
        for field, result in zip(names, results, strict=True):
            steps = np.array([step[field] for step in (expected if time else [expected])])
            np.testing.assert_allclose(result, steps.reshape(result.shape), atol=1e-4, rtol=0)


def test_the_command_writes_the_inputs_of_a_design(models, run, rom, design, tmp_path):
    settings = [f"--set={name}={value}" for name, value in design.items()]
    run("export", models("ensemble"), *settings, "--out", tmp_path / "in.npz")
    with np.load(tmp_path / "in.npz") as stored:
        np.testing.assert_equal(dict(stored), work.onnx_inputs(rom, None, design))
