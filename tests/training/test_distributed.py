import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from geo_rom import MeshDataset, load
from geo_rom.datasets.pack import MANIFEST
from tests.training import rank as script
from tests.training.morphed import family, field, mesh
from tests.training.rank import RUNS, trained

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


def pack_for(rank, data, folder):
    """A pack in which every array of the other rank's cases is NaN or -1."""
    data.pack(folder)
    own = data.split("train").cases[rank::2] + data.split("val").cases[rank::2]
    names = {case.name for case in own + ([] if rank else data.split("test").cases)}
    entries = json.loads((folder / MANIFEST).read_text())["entries"]
    for case, entry in zip(data.cases, entries, strict=True):
        if case.name not in names:
            content = (folder / entry).read_bytes()
            arrays = len(content) - 16 - int.from_bytes(content[-16:-8], "little")
            (folder / entry).write_bytes(b"\xff" * arrays + content[arrays:])
    spoilt = MeshDataset(folder).split("train").cases[1 - rank]
    assert np.isnan(spoilt.pos).all() and np.isnan(spoilt.y).all()


def torchrun(rank):
    sizes = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GROUP_RANK": "0"}
    return sizes | {"TORCHELASTIC_RUN_ID": "test", "RANK": rank, "LOCAL_RANK": rank}


def srun(rank):
    """What `srun -n 2` sets inside `salloc`."""
    values = {"NTASKS": "2", "STEP_NUM_TASKS": "2", "NNODES": "1", "STEP_NUM_NODES": "1"}
    values |= {"JOB_NAME": "interactive", "NODEID": "0", "PROCID": rank, "LOCALID": rank}
    return {f"SLURM_{key}": value for key, value in values.items()}


@pytest.fixture
def launch(tmp_path):
    """Two ranks on loopback, with a launcher's variables."""
    started = []

    def start(launcher, *runs):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        env = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
        env |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
        for rank in "01":
            command = [sys.executable, script.__file__, tmp_path, rank, *runs]
            own = env | launcher(rank)
            started.append(subprocess.Popen(command, env=own, stdout=subprocess.PIPE, text=True))
        return started[-2:]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finished(ranks):
    printed = [rank.communicate(timeout=180)[0] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0]
    return printed


def agreed(folder, run):
    """The model that the first rank wrote, once it is known that both ranks ended with it."""
    written = load(folder / f"{run}.rom")
    for rank in "01":
        own = load(folder / f"{run}-{rank}.rom")
        assert own.band == written.band
        for ours, theirs in zip(own.members, written.members, strict=True):
            torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    return written


def test_two_ranks_resume_after_a_kill_and_end_together_with_equal_weights(
    flow_data, launch, tmp_path
):
    for rank in (0, 1):
        pack_for(rank, flow_data, tmp_path / f"data-{rank}")
    first, second = launch(torchrun, "timed")
    while not (tmp_path / "timed.rom.checkpoint").exists():
        assert first.poll() is None
        time.sleep(0.02)
    second.kill()
    assert first.wait(timeout=120) != 0
    assert not (tmp_path / "timed.rom").exists()

    printed = finished(launch(torchrun, "timed"))
    assert ["Test relative error" in text for text in printed] == [True, False]
    assert agreed(tmp_path, "timed").evaluate(flow_data.split("test")).relative_error < 0.5


def test_ranks_that_read_only_their_cases_fit_what_one_process_does(launch, tmp_path):
    """Scalers, POD modes, the carried mesh and the band all come from every rank's cases."""
    data = family(41, times=lambda number: np.linspace(0, 1, 3 + number % 2), val=10)
    for rank in (0, 1):
        pack_for(rank, data, tmp_path / f"data-{rank}")
    runs = ["ensemble", "pod-dl-rom", "pod-rbf"]
    finished(launch(srun, *runs))
    together = {run: agreed(tmp_path, run) for run in runs}

    for run, rom in together.items():
        alone = trained(data, RUNS[run] | {"steps": 1})
        assert rom.record.seen == alone.record.seen
        carried = [vars(own.shape.domain(np.array([1.5]))) for own in (rom, alone)]
        for key in ("nodes", "weight", "simplices", "facets"):
            np.testing.assert_allclose(carried[0][key], carried[1][key], atol=1e-6)
        if run != "pod-rbf":
            ours, theirs = (dict(own.members[0].named_buffers()) for own in (rom, alone))
            if run == "pod-dl-rom":
                ours["basis.values"], theirs["basis.values"] = (
                    torch.einsum("icm,jcm->cij", *[own["basis.values"]] * 2)
                    for own in (ours, theirs)
                )
            torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)

    rom = together["ensemble"]
    band = type(rom.band).calibrate(rom, data.split("val"))
    np.testing.assert_allclose(rom.band.factor + rom.band.floor, band.factor + band.floor, 1e-3)
    predicted = together["pod-rbf"].predict(None, {"width": 1.5, "speed": 1.5}, time=1.0)
    np.testing.assert_allclose(predicted["u"], field(mesh(1.5), 1.5), atol=0.02)
