import os
import signal
import subprocess
import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

from geo_rom import InputError, viz
from geo_rom.cli import app

OPENGL = [
    f"lib{name}.so{end}" for name in ("EGL", "GL", "OSMesa") for end in ("", ".1", ".6", ".8")
]
BARE = """
import sys
from geo_rom.cli import main
model, data, folder = sys.argv[1:]
for command in ["plot", model, data, "--out", folder + "/a.png"], \\
               ["report", model, data, "--out", folder + "/a.html"], \\
               ["view", model, data, "--no-browser"]:
    sys.argv[1:] = command
    try:
        main()
    except SystemExit as done:
        print(command[0], "ended with", done.code, flush=True)
    assert command[0] == "view" or "trame" not in sys.modules
"""


@pytest.fixture(scope="module")
def model(flow_rom, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "flow.rom"
    flow_rom.save(path)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="removes OpenGL as on Linux")
def test_with_no_opengl_plot_names_the_package_and_the_others_work(
    model, flow_folder, tmp_path, visit
):
    pytest.importorskip("trame")
    command = [sys.executable, "-c", BARE, model, flow_folder, tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # Empty files that the loader finds first make these libraries fail to load.
    for library in OPENGL:
        (tmp_path / library).touch()
    environment = os.environ | {"DISPLAY": "", "LD_LIBRARY_PATH": str(tmp_path)}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            output = ""
            while (line := process.stdout.readline()) and not line.startswith("Serving"):
                output += line
            assert "libegl1" in output and "plot ended with 2" in output
            assert "report ended with 0" in output
            assert [file.name for file in tmp_path.glob("a.*")] == ["a.html"]
            visit(line.split()[2]).wait_for_selector('[data-drawn="1"]')
            process.send_signal(signal.SIGINT)
            assert "view ended with 0" in process.communicate(timeout=60)[0]
        finally:
            process.kill()


def test_plot_writes_a_picture_of_the_width_asked_for(opengl, model, flow_folder, tmp_path):
    options = ["--out", tmp_path / "a.png", "--width", 420, "--field", "velocity[1]", "--case", 1]
    assert (
        not CliRunner().invoke(app, [*map(str, ["plot", model, flow_folder, *options])]).exit_code
    )
    assert Image.open(tmp_path / "a.png").width == 420


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["plot", "--out", "a.txt"], "ends in .png"),
        (["plot", "--out", "a.gif"], "steady"),
        (["plot", "--out", "a.png", "--width", "9"], "--width"),
        (["plot", "--out", "a.png", "--case", "0", "--case", "1"], "once"),
        (["report", "--out", "a.pdf"], "ends in .html"),
        (["view", "--port", "70000"], "--port"),
    ],
)
def test_bad_options_are_refused(model, flow_folder, options, message):
    result = CliRunner().invoke(app, [*options, str(model), str(flow_folder)])
    assert isinstance(result.exception, InputError) and message in str(result.exception)


def test_without_trame_the_viewer_names_the_extra(flow_rom, flow_data, monkeypatch):
    monkeypatch.setitem(sys.modules, "trame.app", None)
    with pytest.raises(InputError, match="viewer extra"):
        viz.view(flow_rom, flow_data)
