from dataclasses import replace

import pytest
import torch

import geo_rom
from geo_rom import InputError, MeshDataset, fit
from geo_rom.models.architecture import Sizes
from geo_rom.models.build import build
from geo_rom.models.convolutional import Convolutional
from geo_rom.training import presets
from geo_rom.training.recipe import Recipe
from tests.training.morphed import family, mesh


def weights(preset, coordinates, physical, geometric, components, unsteady):
    sizes = Sizes(
        coordinates=coordinates,
        features=20,
        physical=physical,
        geometric=geometric,
        components=components,
        unsteady=unsteady,
    )
    return build(sizes, presets.load(preset).architecture).count_weights()


def test_weight_counts_are_the_papers():
    assert weights("stenosis", 2, 2, 3, 2, False) == 195_910
    assert weights("plate", 2, 0, 42, 1, False) == 397_160
    assert weights("heat-exchanger", 3, 6, 14, 1, True) == 298_267
    assert weights("cylinder", 2, 2, 2, 2, True) == pytest.approx(943_000, rel=0.002)


@pytest.mark.parametrize("name", presets.names())
def test_each_preset_trains_and_reloads(name, tmp_path):
    data = family(12, times=lambda _: [0, 0.5, 1])
    rom = fit(data, preset=name, steps=20, out=tmp_path / "paper.rom", progress=False)
    losses = [entry["loss"] for entry in rom.record.history]
    assert sum(losses[-5:]) < sum(losses[:5])
    assert geo_rom.load(tmp_path / "paper.rom").evaluate(data) == rom.evaluate(data)


def test_the_papers_decoder_treats_linear_parameters_like_any_other():
    grid, g = mesh(1), [1.0, 2, 3, 4, 5]
    fields = {"u": [value * grid.points[:, 0] for value in g]}
    data = MeshDataset.from_arrays([grid] * 5, fields, {"g": g}, geometry=[], linear=["g"])
    assert fit(data, preset="stenosis", steps=1, progress=False).members[0].sizes.linear == ()


@pytest.mark.parametrize("depth", [1, 2, 4, 6])
@pytest.mark.parametrize("transposed", [False, True])
def test_convolutions_use_every_weight_and_keep_samples_apart(depth, transposed):
    torch.manual_seed(0)
    network, values = Convolutional(70, 11, 8, depth, transposed=transposed), torch.randn(2, 3, 70)
    result = network(values)
    torch.testing.assert_close(result[1, 2], network(values[1, 2]))
    assert result.shape == (2, 3, 11)
    assert all(g.any() for g in torch.autograd.grad(result.sum(), list(network.parameters())))


def test_a_file_overrides_its_base_or_the_defaults(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("rate = 1\r\n[architecture]\r\nbasis = [64, 3]", encoding="utf-8-sig")
    sizes = replace(Recipe().architecture, basis=(64, 3))
    assert presets.load(path) == Recipe(rate=1, architecture=sizes)
    path.write_text('base = "plate"\nclip = 2.0')
    assert presets.load(path) == replace(presets.load("plate"), clip=2.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rates = 0.1", "Did you mean rate"),
        ("modes = 4", r"under \[architecture\]"),
        ("[architecture]\nrate = 0.1", r"above \[architecture\]"),
        ("rate = 0", "rate is 0. Give a number above 0"),
        ("rate = nan", "rate is nan"),
        ("betas = [0.9, 1.0]", "from 0 to"),
        ('optimizer = "sgd"', "one of soap, adam"),
        ("bfloat16 = 1", "true or false"),
        ("architecture = 3", "a table"),
        ("[architecture]\nmodes = 2.5", "architecture.modes is 2.5. Give a whole number"),
        ("[architecture]\nbasis = [64]", "a list of 2"),
        ('base = "pipe"', "one of cylinder"),
        ("rate = ", "not TOML"),
    ],
)
def test_a_bad_file_is_refused_by_name(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml.*{message}"):
        presets.load(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "plates"}, "one of cylinder"),
        ({"model": "pod"}, "--model"),
        ({"modes": 0}, "--modes"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(family(12), steps=1, progress=False, **options)
