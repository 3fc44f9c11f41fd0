from pathlib import Path

import pytest
import torch  # noqa: F401 (before any test imports NGSolve: see geo_rom/blas.py)
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public meshes and data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEO_ROM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def flow_folder(tmp_path_factory):
    """Twenty coarse flows past ellipses, each on its own mesh."""
    from geo_rom import demo

    folder = tmp_path_factory.mktemp("flow")
    demo.write_cases(folder, cases=20, refinement=0.15)
    return folder


@pytest.fixture(scope="session")
def flow_data(flow_folder, private_cache):
    from geo_rom import MeshDataset

    return MeshDataset(flow_folder, progress=False)


@pytest.fixture(scope="session")
def tiny():
    """A recipe whose steps take a few milliseconds."""
    from geo_rom.models.architecture import Architecture
    from geo_rom.training.recipe import Recipe

    small = {"basis": (32, 4), "encoder": (16, 2), "decoder": (32, 2), "reduced": (32, 2)}
    architecture = Architecture(modes=12, latent=8, **small)
    return Recipe(architecture=architecture, cases_per_step=8, points_per_case=64, rate=1e-2)


@pytest.fixture(scope="session")
def flow_rom(flow_data, tiny):
    from geo_rom import fit

    return fit(flow_data, steps=400, preset=tiny, progress=False)
