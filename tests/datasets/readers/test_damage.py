import numpy as np
import pytest

from geo_rom.datasets import meshes, readers
from geo_rom.datasets.isolation import isolated_map
from geo_rom.errors import InputError
from tests.datasets.readers.samples import WRITERS, box

DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: int(0.45 * len(content))],
    "noise": lambda content: np.random.default_rng(0).bytes(999),
    "mislabelled": lambda content: b"name;radius\nplate;0.3\n",
}


def read_all(path):
    result = readers.read(path)
    return [meshes.domain_of(result.step(i)).dimension for i in range(len(result.times) or 1)]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_of_any_format_is_refused_by_name(damage, tmp_path, capfd):
    paths = []
    for name in sorted(WRITERS.keys() - {"csv"} if damage == "cut" else WRITERS):
        (folder := tmp_path / name).mkdir()
        paths.append(WRITERS[name](folder).path)
        file = max(filter(lambda f: f.is_file(), folder.rglob("*")), key=lambda f: f.stat().st_size)
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    capfd.readouterr()
    outcomes = dict(isolated_map(read_all, paths, jobs=1))
    for path in paths:
        assert isinstance(outcomes[path], InputError), path
        assert str(outcomes[path]).startswith(str(path))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("name", "file"), [("ensight", "u.01"), ("openfoam", "0.5/u")])
def test_one_cut_field_file_is_refused(name, file, tmp_path):
    path = WRITERS[name](tmp_path).path
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:60])
    with pytest.raises(InputError, match=file):
        meshes.summarise(path)


def test_an_error_that_vtk_only_logs_is_raised_in_silence(tmp_path, capfd):
    box().save(path := tmp_path / "a.vtu")
    content = path.read_bytes()
    path.write_bytes(content.replace(b'NumberOfPoints="45"', b'NumberOfPoints="99"'))
    with pytest.raises(InputError, match=r"a\.vtu: it cannot be read"):
        readers.read(path).step(0)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "file"), [("pvtu", "a1.vtu"), ("pvd", "0.5_1.vtu"), ("dolfinx", "a.h5")]
)
def test_a_missing_piece_is_named(name, file, tmp_path):
    path = WRITERS[name](tmp_path).path
    (tmp_path / file).unlink()
    with pytest.raises(InputError, match=f"{file} is missing"):
        readers.read(path)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("vtu", 'NumberOfPoints="45', 'NumberOfPoints="45000000000'),
        ("vtk", "POINTS 45", "POINTS 45000000000"),
        ("xdmf", 'Dimensions="45 3', 'Dimensions="45000000000 3'),
        ("gmsh_series", "$Nodes\n45", "$Nodes\n45000000000"),
        ("tecplot", "N=45", "N=45000000000"),
        ("su2", "NPOIN= 45", "NPOIN= 45000000000"),
    ],
)
def test_a_size_past_the_limit_is_refused_before_it_is_read(name, old, new, tmp_path):
    path = WRITERS[name](tmp_path).path
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(InputError, match="the limit is"):
        readers.read_mesh(path)


def test_cells_that_refer_to_missing_points_are_refused(tmp_path):
    grid = box()
    grid.points = np.array(grid.points[:40])
    with pytest.raises(InputError, match="points that it lacks"):
        meshes.domain_of(grid)


def test_an_archive_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", points=np.eye(3), u=np.array([{}, {}, {}]))
    with pytest.raises(InputError, match="pickle"):
        readers.read(tmp_path / "a.npz")


def test_an_unknown_suffix_lists_the_known_ones(tmp_path):
    (tmp_path / "a.odb").write_text("1")
    with pytest.raises(InputError, match=r"format is unknown.*\.vtu"):
        readers.read_mesh(tmp_path / "a.odb")
