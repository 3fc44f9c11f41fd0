import numpy as np
import pytest

from geo_rom import viz


def test_the_report_opens_offline_with_the_errors_of_evaluate(bars, names, visit, tmp_path):
    rom, data = bars
    viz.report(rom, data, tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri())

    name, relative, *_ = page.locator("tr").nth(1).locator("th, td").all_inner_texts()
    assert name == names[0]
    assert float(relative[:-1]) == pytest.approx(100 * rom.evaluate(data).relative_error, rel=0.01)
    errors = np.sort([100 * rom.evaluate(data.select([i])).relative_error for i in range(4)])
    ranked = [float(text.split()[-1][:-1]) for text in page.locator("h3").all_inner_texts()]
    assert ranked == pytest.approx(errors[[0, 2, 3]], rel=0.01)
    assert names[1] in page.inner_text("body") and "none of which" in page.inner_text("body")
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 6

    def pictures():
        script = "(all) => all.map((canvas) => canvas.toDataURL())"
        page.evaluate("new Promise(requestAnimationFrame)")
        return np.array(page.locator("canvas").evaluate_all(script))

    first = pictures()
    page.locator("#step").fill("0")
    earlier = pictures()
    page.locator("canvas").first.drag_to(page.locator("canvas").nth(1))
    assert (first != earlier).all() and (earlier != pictures()).all()


def test_a_report_on_training_cases_says_so_and_raises_a_plane(
    flow_rom, flow_data, visit, tmp_path
):
    viz.report(flow_rom, flow_data, tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri())
    seen = len(flow_data) - len(flow_data.split("test"))
    assert f"{seen} of these cases were used" in page.inner_text(".warning")
    page.locator("#field").select_option("pressure")
    assert page.locator(".label").all_inner_texts() == ["pressure", "pressure", "error in pressure"]
    heights = page.evaluate("[...geoRom.stage.scene.piece.points].filter((_, i) => i % 3 == 2)")
    truth = page.evaluate("[...geoRom.stage.layers[0].values]")
    assert np.corrcoef(heights, truth)[0, 1] == pytest.approx(1)
