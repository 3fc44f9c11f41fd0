import os
import socket
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from geo_rom import load

RANK = """
import os, sys
import geo_rom
from safetensors.torch import save_file
from geo_rom.models import Architecture
from geo_rom.training.recipe import Recipe

class Unreadable:
    def __init__(self, shape):
        self.shape = shape

folder, out, resume = sys.argv[1:]
recipe = Recipe(architecture=Architecture(modes=8, basis=(16, 3)), cases_per_step=4)
data = geo_rom.MeshDataset(folder, progress=False)
for split in ("train", "val"):
    for case in data.split(split).cases[1 - int(os.environ["RANK"]) :: 2]:
        for name in ("x", "y", "weight"):
            object.__setattr__(case, name, Unreadable(getattr(case, name).shape))
assert any(isinstance(case.y, Unreadable) for case in data.cases)
rom = geo_rom.fit(data, minutes=0.05, preset=recipe, out=out, resume=resume == "True", device="cpu")
save_file(rom.members[0].state_dict(), f"{out}.rank{os.environ['RANK']}")
"""


@pytest.fixture
def launch(flow_data, flow_folder, tmp_path):
    """Two ranks on loopback, with torchrun's variables. Neither can read the other's cases."""
    started = []

    def start(resume):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        env = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
        env |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GROUP_RANK": "0"}
        env |= {"TORCHELASTIC_RUN_ID": "test", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
        command = [sys.executable, "-c", RANK, flow_folder, tmp_path / "m.rom", str(resume)]
        for rank in "01":
            own = env | {"RANK": rank, "LOCAL_RANK": rank}
            started.append(subprocess.Popen(command, env=own, stdout=subprocess.PIPE, text=True))
        return started[-2:]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_ranks_resume_after_a_kill_and_end_together_with_equal_weights(launch, tmp_path):
    first, second = launch(resume=False)
    while not (tmp_path / "m.rom.checkpoint").exists():
        assert first.poll() is None
        time.sleep(0.02)
    second.kill()
    assert first.wait(timeout=120) != 0
    assert not (tmp_path / "m.rom").exists()

    ranks = launch(resume=True)
    printed = [rank.communicate(timeout=180)[0] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert ["Test relative error" in text for text in printed] == [True, False]
    saved = load(tmp_path / "m.rom").members[0].state_dict()
    for rank in "01":
        torch.testing.assert_close(load_file(tmp_path / f"m.rom.rank{rank}"), saved, rtol=0, atol=0)
