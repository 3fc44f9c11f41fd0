"""Where training runs."""

import os
from typing import Any

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment
from lightning_fabric.strategies import DDPStrategy

from geo_rom.errors import InputError


def launch(device: str) -> Fabric:
    """One process on "cpu", "cuda" or "cuda:N", or one rank of those that torchrun or srun made."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = device.partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise InputError(f"--device is {device!r}. Give auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"--device is {device!r}, and there is no such GPU here. Give cpu.")

    env = os.environ
    if "LOCAL_WORLD_SIZE" in env:
        world, nodes = (
            int(env["WORLD_SIZE"]),
            int(env["WORLD_SIZE"]) // int(env["LOCAL_WORLD_SIZE"]),
        )
    else:
        world, nodes = (int(env.get(f"SLURM_STEP_NUM_{key}", 1)) for key in ("TASKS", "NODES"))
    if world == 1:
        devices = [int(index)] if index and kind == "cuda" else 1
        return Fabric(accelerator=kind, devices=devices, plugins=LightningEnvironment())
    # Buffers are fitted once, and by default DDP would send them again in every step.
    key = "forward_sync_buffers" if torch.__version__ >= "2.13" else "broadcast_buffers"
    settings: dict[str, Any] = {key: False}
    strategy = DDPStrategy(**settings)
    fabric = Fabric(accelerator=kind, strategy=strategy, devices=world // nodes, num_nodes=nodes)
    fabric.launch()
    return fabric
