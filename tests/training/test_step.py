"""What replaying a step as a CUDA graph demands of it, checked with and without a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from geo_rom import MeshDataset, fit
from geo_rom.training import step


@pytest.fixture(scope="module")
def data():
    """Time, a linear parameter and a shared mesh, so that every input of the networks is used."""
    rng = np.random.default_rng(0)
    points, times, (a, b, c) = rng.random((50, 2)), np.arange(3.0), rng.uniform(1, 2, (3, 20))
    fields = [b[i] * np.sin(c[i] * times[:, None] + a[i] * points[:, 0]) for i in range(20)]
    return MeshDataset.from_arrays(
        [size * points for size in a],
        {"u": fields},
        {"a": a, "b": b, "c": c},
        times=times,
        geometry=["a"],
        linear=["b"],
    )


def weights(data, recipe, device="cpu"):
    return fit(data, steps=45, preset=recipe, device=device, progress=False).members[0].state_dict()


def replaying(monkeypatch, replay):
    monkeypatch.setattr(step.Stepper, "_replayable", lambda self: True)
    monkeypatch.setattr(step, "Replay", replay)


def test_replaying_the_operations_of_one_step_trains_the_same_model(data, tiny, monkeypatch):
    """A trace, like a CUDA graph, keeps the tensors and the Python values of its one call."""
    expected, traces = weights(data, tiny), []

    def traced(work, device):
        own, results = [], []

        def call():
            if own:
                with torch.no_grad():
                    return own[0]()
            own.append(make_fx(lambda: results.append(work()) or results[0])())
            traces.append(own[0])
            return results[0]

        return call

    replaying(monkeypatch, traced)
    assert_close(weights(data, tiny), expected, rtol=0, atol=0)
    assert traces


def test_the_replayed_part_neither_reads_from_the_device_nor_sends_to_it(data, tiny, monkeypatch):
    seen, aten = set(), torch.ops.aten

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            seen.add(operation.overloadpacket)
            return operation(*arguments, **options or {})

    def watched(work, device):
        def call():
            # A tensor made with no regard to the device lands on "meta", and the step fails.
            with Watch(), torch.device("meta"):
                return work()

        return call

    replaying(monkeypatch, watched)
    weights(data, tiny)
    assert aten.gelu_backward in seen
    assert not seen & {aten._local_scalar_dense, aten.nonzero, aten.lift_fresh, aten.is_nonzero}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_cuda_graph_trains_the_same_model_as_plain_launches(data, tiny, monkeypatch):
    recipe = replace(tiny, bfloat16=False)
    replayed = weights(data, recipe, "cuda")
    monkeypatch.setattr(step.Stepper, "_replayable", lambda self: False)
    assert_close(replayed, weights(data, recipe, "cuda"), rtol=1e-3, atol=1e-3)
