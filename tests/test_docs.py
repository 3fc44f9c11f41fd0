"""The manual's Python examples run, page by page, and its links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[a-z]*/README.md")])


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.filterwarnings("ignore::geo_rom.ExtrapolationWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, flow_folder, flow_rom, tmp_path, monkeypatch):
    """They start from what `geo-rom demo` writes, in small, and their minutes become two steps."""
    shutil.copytree(flow_folder, tmp_path / "geo-rom-demo" / "data")
    flow_rom.save(tmp_path / "geo-rom-demo" / "model.rom")
    script = tmp_path / "example.py"
    script.write_text(re.sub(r"minutes=\d+", "steps=2", "\n".join(examples(page))), "utf-8")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="example")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), anchor
