import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from geo_rom.datasets import cache
from geo_rom.datasets.dataset import MeshDataset
from geo_rom.datasets.entry import Entry, EntryWriter
from geo_rom.datasets.table import Run
from geo_rom.errors import InputError
from geo_rom.geometry import features
from tests.datasets.folders import entries, load, rectangle, write_family, write_series, write_table

OPEN = """
import json, sys
from geo_rom.datasets.dataset import MeshDataset
for root in sys.argv[2:]:
    data = MeshDataset(root, cache=sys.argv[1], progress=False, jobs=1)
    data.domain(0), data[0]
    heavy = sorted({"vtkmodules", "pyvista", "meshio"} & sys.modules.keys())
    print(json.dumps([[float(case.y.max()) for case in data.cases], heavy]))
"""


def start(*roots):
    command = [sys.executable, "-c", OPEN, roots[0].parent / "cache", *roots]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def peaks(count):
    return [(1 + i / 4) * (0.5 + i) for i in range(count)]


def constant(value):
    return rectangle(u=lambda p: np.full(len(p), value))


@pytest.fixture
def folder(tmp_path):
    return write_family(tmp_path / "runs", 3)


def test_an_edit_rebuilds_just_that_case_and_leaves_an_open_set_readable(folder):
    before, names = load(folder), entries(folder)
    constant(7.0).save(folder / "case_1.vtu")
    assert [case.y.max() for case in load(folder).cases] == [0.5, 7, 3.75]
    assert len(entries(folder)) == 3
    assert len(entries(folder) & names) == 2
    assert [case.y.max() for case in before.cases] == peaks(3)


def test_an_edit_to_one_step_shows_even_with_size_and_date_kept(tmp_path):
    folder = tmp_path / "runs"
    write_table(folder, "file", [["a.pvd"]])
    write_series(folder / "a.pvd", [(0, constant(1.0)), (1, constant(2.0))])
    file = folder / "a_1.vtu"
    constant(2.0).save(file, binary=False)
    load(folder)
    old = file.stat()
    constant(3.0).save(file, binary=False)
    os.utime(file, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert file.stat().st_size == old.st_size
    assert load(folder).cases[0].y[0, :, 0].tolist() == [1, 3]


def test_new_parameters_and_splits_need_no_reading(folder, monkeypatch):
    load(folder)
    write_table(folder, "file,a,split", [("case_2.vtu", 0.5, "test"), ("case_0.vtu", 0.7, "train")])
    monkeypatch.setattr(cache.Cache, "writing", None)
    data = load(folder, fields=["u"], geometry=[]).split("test")
    assert (data.parameters(0), data.cases[0].y.max()) == ({"a": 0.5}, 3.75)


def test_entries_for_other_options_do_not_pile_up(tmp_path):
    folder = tmp_path / "runs"
    write_table(folder, "file", [["a.vtu"]])
    fields = {name: lambda p, i=i: np.full(len(p), float(i)) for i, name in enumerate("abcde")}
    rectangle(**fields).save(folder / "a.vtu")
    assert [load(folder, fields=[name]).cases[0].y.max() for name in fields] == [0, 1, 2, 3, 4]
    assert len(entries(folder)) == cache.MAX_VARIANTS


def test_a_new_version_of_the_features_makes_every_entry_stale(folder, monkeypatch):
    load(folder)
    store = cache.Cache(folder, folder.parent / "cache")
    runs = [Run((f"case_{i}.vtu",), None, (), "") for i in range(3)]
    assert all(store.entries(runs))
    monkeypatch.setattr(features, "VERSION", -1)
    assert not any(store.entries(runs))


def test_a_damaged_entry_is_made_again(folder):
    load(folder)
    paths = sorted((folder.parent / "cache").glob("*/*.entry"))
    os.truncate(paths[0], 0)
    os.truncate(paths[1], paths[1].stat().st_size // 2)
    assert [case.y.max() for case in load(folder).cases] == peaks(3)


def test_the_cache_of_a_deleted_folder_goes_too(folder, tmp_path):
    load(folder)
    shutil.rmtree(folder)
    load(write_family(tmp_path / "other", 1))
    assert not entries(folder)


def test_the_data_folder_is_never_written_and_the_variable_places_the_cache(folder, monkeypatch):
    monkeypatch.setenv("GEO_ROM_CACHE", str(folder.parent / "cache"))
    before = folder.stat().st_mtime_ns
    MeshDataset(folder, progress=False)
    assert (len(entries(folder)), folder.stat().st_mtime_ns) == (3, before)
    with pytest.raises(InputError, match="Cannot write the cache"):
        MeshDataset(folder, cache=folder / "cases.csv")


@pytest.mark.skipif(os.name == "nt", reason="counts POSIX descriptors")
def test_mapped_entries_hold_no_descriptors_and_cannot_be_written(tmp_path):
    for i in range(50):
        with (tmp_path / str(i)).open("wb") as stream:
            writer = EntryWriter(stream)
            writer.finish({"a": writer.add(np.arange(i), np.int16)})
    before = psutil.Process().num_fds()
    arrays = [(e := Entry(tmp_path / str(i))).array(e.description["a"]) for i in range(50)]
    assert psutil.Process().num_fds() <= before
    assert [array.tolist() for array in arrays] == [list(range(i)) for i in range(50)]
    assert not arrays[-1].flags.writeable


def test_a_killed_build_is_finished_by_two_processes_at_once(tmp_path):
    folder = write_family(tmp_path / "runs", 30)
    with start(folder) as victim:
        while not entries(folder) and victim.poll() is None:
            time.sleep(0.002)
        family = [psutil.Process(victim.pid), *psutil.Process(victim.pid).children(recursive=True)]
        for process in family:
            process.kill()
    assert 0 < len(entries(folder)) < 30
    with start(folder) as other:
        assert [case.y.max() for case in load(folder).cases] == pytest.approx(peaks(30))
        assert json.loads(other.communicate()[0])[0] == pytest.approx(peaks(30))
    assert len(entries(folder)) == 30
    assert not list((tmp_path / "cache").glob("*/.partial-*"))


def test_a_warm_cache_and_a_moved_pack_open_without_mesh_libraries(folder, tmp_path):
    gone = write_family(tmp_path / "gone", 2)
    load(gone).pack(tmp_path / "pack")
    load(folder)
    shutil.rmtree(gone)
    with start(folder, (tmp_path / "pack").rename(tmp_path / "moved")) as process:
        lines = process.communicate()[0].splitlines()
    assert list(map(json.loads, lines)) == [[peaks(3), []], [peaks(2), []]]


def test_a_pack_keeps_options_and_splits_and_refuses_what_it_cannot_do(folder, tmp_path):
    data, place = load(folder, geometry=["width"]), tmp_path / "pack"
    data.pack(place)
    packed = MeshDataset(place, fields=["u"], parameters=["load"])
    assert packed.schema == data.schema
    assert packed.split("test").cases[0].name == data.split("test").cases[0].name
    assert MeshDataset(place, geometry=[]).schema.physical == ("width", "load")
    for attempt, cause in [
        (lambda: MeshDataset(place, fields=["v"]), "was packed with fields"),
        (lambda: MeshDataset(place, parameters=["a"]), "without the parameter a"),
        (lambda: packed.mesh(0), "does not hold"),
        (lambda: data.pack(folder), "holds other files"),
        (lambda: data[:1].pack(place), "whole data set"),
    ]:
        with pytest.raises(InputError, match=cause):
            attempt()
    next(place.glob("*.entry")).unlink()
    with pytest.raises(InputError, match="Cannot open the pack"):
        MeshDataset(place)
