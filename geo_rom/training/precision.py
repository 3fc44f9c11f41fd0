"""Training in bfloat16 for as long as its rounding is small beside the model's error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from geo_rom.models.dlrom import DLROM
from geo_rom.models.layers import Dense

_TOLERATED = 1.1
"""The ratio of the loss in bfloat16 to that in float32."""


def has_bfloat16(device: torch.device) -> bool:
    """Whether the processor multiplies bfloat16 natively. Emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def set_bfloat16(model: DLROM, enabled: bool) -> None:
    """Switch the basis network. The others see few rows, and need every digit of their inputs."""
    for network in model.basis.modules():
        if isinstance(network, Dense):
            network.training_dtype = torch.bfloat16 if enabled else None


@torch.no_grad()
def rounding_matters(model: DLROM, loss: Callable[[], Tensor]) -> bool:
    """Whether bfloat16 raises the loss noticeably. It leaves the model in bfloat16."""
    set_bfloat16(model, False)
    exact = loss()
    set_bfloat16(model, True)
    return bool(loss() > _TOLERATED * exact)


@contextmanager
def onednn_products() -> Iterator[None]:
    """Send float32 products to oneDNN, which on AMD's Zen 4 and 5 is twice as quick as MKL.

    The setting that does so permits bfloat16 arithmetic, which oneDNN takes up only where there is
    AMX. So it is left alone there, and results keep every digit.
    """
    capabilities = torch.cpu.get_capabilities()
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = matmul.fp32_precision
    if capabilities.get("avx512_bf16") and not capabilities.get("amx_bf16"):
        matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before
