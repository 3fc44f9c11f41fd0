import subprocess
import sys

import pytest

PRODUCT = """
import torch
product = torch.einsum("btcn,cnh->btch", torch.ones(1, 1, 2, 64), torch.ones(2, 64, 128))
assert (product == 64).all()
"""


@pytest.mark.parametrize(
    "start", ["import ngsolve, geo_rom", "from geo_rom.cases import load_case; load_case('adr')"]
)
def test_torch_multiplies_after_ngsolve_has_loaded(start):
    subprocess.run([sys.executable, "-c", start + PRODUCT], check=True)
