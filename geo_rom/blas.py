"""Letting PyTorch and NGSolve share a process."""

import ctypes
import importlib.util
import os
import sys
from pathlib import Path


def shield_torch() -> None:
    """If NGSolve is loaded and PyTorch is not yet, bind PyTorch to its own BLAS.

    On Linux, NGSolve makes its OpenBLAS global. A PyTorch loaded later would call that in place of
    MKL, and crash in the first batched product.
    """
    if "ngsolve" in sys.modules and "torch" not in sys.modules and hasattr(os, "RTLD_DEEPBIND"):
        spec = importlib.util.find_spec("torch")
        assert spec is not None and spec.origin is not None
        library = Path(spec.origin).parent / "lib" / "libtorch_cpu.so"
        ctypes.CDLL(str(library), mode=os.RTLD_DEEPBIND)
