import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import psutil
import pytest

from geo_rom.datasets.isolation import cpu_limit, isolated, isolated_map
from geo_rom.errors import InputError


def fragile(item):
    print("noise")
    os.write(1, b"noise")
    if item == "crash":
        os._exit(139)
    if item == "exit":
        sys.exit(0)
    if item == "bad":
        raise InputError("bad is refused")
    with cpu_limit(0.1):
        while item == "spin":
            pass
    return item * 2


def test_a_crash_names_its_item_and_loses_no_other(capfd):
    items = ["a", "crash", "b", "exit", "bad", "spin", "c"]
    outcomes = dict(isolated_map(fragile, items, jobs=2))
    assert [outcomes[item] for item in "abc"] == ["aa", "bb", "cc"]
    for item in "crash", "exit", "bad", "spin":
        assert isinstance(outcomes[item], InputError)
        assert str(outcomes[item]).startswith(item)
    assert capfd.readouterr() == ("", "")


def test_a_call_after_a_crash_works():
    with pytest.raises(InputError, match="crash crashed"):
        isolated(fragile, "crash")
    assert isolated(fragile, "a") == "aa"


def test_other_errors_and_warnings_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(isolated_map(lambda x: 1 / x, [1, 0]))
    with pytest.warns(UserWarning, match="careful"):
        isolated(warnings.warn, "careful")


def test_a_kept_worker_follows_the_working_directory(tmp_path, monkeypatch):
    first = isolated(os.getpid)
    monkeypatch.chdir(tmp_path)
    assert (isolated(os.getpid), isolated(Path.cwd)) == (first, tmp_path)


def test_leaving_a_map_early_stops_its_workers():
    results = isolated_map(lambda wait: (time.sleep(wait), os.getpid())[1], [0, 600, 600], jobs=1)
    _, pid = next(results)
    results.close()
    assert not psutil.pid_exists(pid)


def test_a_script_needs_no_guard_and_its_busy_worker_ends_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os, time\nfrom geo_rom.datasets.isolation import isolated\n"
        "def pid(): return os.getpid()\n"
        "print(isolated(pid), flush=True)\nisolated(time.sleep, 600)\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    for _ in range(600):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    worker.kill()
    pytest.fail("the worker outlived its parent")


def test_reading_meshes_imports_no_torch():
    code = "import sys, geo_rom.datasets.meshes; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
