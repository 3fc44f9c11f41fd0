"""Where training runs."""

import os
from typing import Any

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment, SLURMEnvironment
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
    if torchrun := "LOCAL_WORLD_SIZE" in env:
        world = int(env["WORLD_SIZE"])
        nodes = world // int(env["LOCAL_WORLD_SIZE"])
    else:
        world, nodes = (int(env.get(f"SLURM_STEP_NUM_{key}", 1)) for key in ("TASKS", "NODES"))
    if world == 1:
        devices = [int(index)] if index and kind == "cuda" else 1
        return Fabric(accelerator=kind, devices=devices, plugins=LightningEnvironment())
    if world % nodes:
        raise InputError(f"{world} ranks do not divide among {nodes} machines. Give each as many.")
    if kind == "cuda" and torch.cuda.device_count() < world // nodes:
        raise InputError(
            f"Each machine has {world // nodes} ranks, and this one sees too few GPUs: "
            f"{torch.cuda.device_count()}. Let every rank see all of them, as --gpus-per-node does."
        )
    # Buffers are fitted once, and by default DDP would send them again in every step.
    key = "forward_sync_buffers" if torch.__version__ >= "2.13" else "broadcast_buffers"
    settings: dict[str, Any] = {key: False}
    fabric = Fabric(
        accelerator=kind,
        strategy=DDPStrategy(**settings),
        devices=world // nodes,
        num_nodes=nodes,
        plugins=None if torchrun else _slurm_step(world, nodes),
    )
    fabric.launch()
    return fabric


def _slurm_step(world: int, nodes: int) -> SLURMEnvironment:
    """Left alone, Fabric refuses `srun -n`, and in `salloc` it starts ranks of its own."""
    os.environ["SLURM_NTASKS_PER_NODE"] = str(world // nodes)
    return SLURMEnvironment(auto_requeue=False)
