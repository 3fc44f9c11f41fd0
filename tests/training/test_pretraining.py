from dataclasses import replace

import pytest

from geo_rom import InputError, fit
from tests.training.morphed import family, mesh, remeshed


def error(rom, data):
    return rom.evaluate(data.split("test")).relative_error


@pytest.mark.parametrize(("model", "frequencies"), [("cga", 0), ("cga", 8), ("pod-dl-rom", 0)])
def test_a_model_of_coarse_meshes_gives_a_head_start_on_fine_ones(
    model, frequencies, tiny, tmp_path
):
    sizes = replace(tiny.architecture, model=model, reference_frequencies=frequencies)
    recipe = replace(tiny, architecture=sizes)
    coarse = family(mesh_of=lambda width, _: mesh(width, 21))
    fine = family(30, mesh_of=lambda width, _: mesh(width, 25))
    fit(coarse, preset=recipe, steps=300, out=tmp_path / "coarse.rom", progress=False)
    warm = fit(fine, start_from=tmp_path / "coarse.rom", steps=5, progress=False)
    cold = fit(fine, preset=recipe, steps=5, progress=False)
    assert warm.members[0].architecture == sizes
    assert error(warm, fine) < error(cold, fine) / 4


def test_a_model_that_does_not_fit_is_refused(tiny):
    data = family(16)
    source = fit(data, preset=tiny, steps=1, progress=False)
    for other, options, message in [
        (data, {"modes": 5}, "another modes"),
        (family(16, name="v"), {}, "other fields"),
        (remeshed(), {}, "reference_frequencies = 0"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(other, start_from=source, steps=1, progress=False, **options)
    with pytest.raises(InputError, match="no network"):
        fit(data, start_from=fit(data, model="pod-rbf", progress=False), steps=1)
