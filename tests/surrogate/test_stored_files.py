"""A model file of each format version keeps opening and predicting.

Each was made by the `flow_rom` fixture of its day. None is ever remade.
"""

from pathlib import Path

import numpy as np
import pytest

from geo_rom import demo, load
from geo_rom.surrogate.trained import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_model_still_predicts_the_flow(version):
    rom = load(Path(__file__).with_name("stored") / f"version-{version}.rom")
    design = {"length": 0.8, "thickness": 0.4, "angle": 5.0}
    truth = demo.solve(**design, around=40)
    error = rom.predict(truth, design)["velocity"] - truth["velocity"]
    assert np.linalg.norm(error) < 0.015 * np.linalg.norm(truth["velocity"])
