"""Files that end early, at the places where the libraries would not notice."""

import gzip

import numpy as np
import pytest
import pyvista as pv

from geo_rom.datasets import meshes, readers
from geo_rom.errors import InputError
from tests.datasets.readers import samples
from tests.datasets.readers.samples import HEXES, INLET, POINTS, field


def read_all(path):
    result = readers.read(path)
    return [result.step(i) for i in range(len(result.times) or 1)]


def assert_refused(path, file, lengths, match="cut short"):
    content = file.read_bytes()
    read_all(path)
    for length in lengths:
        file.write_bytes(content[:length])
        with pytest.raises(InputError, match=match):
            read_all(path)


def binary_ensight(folder, order):
    """Hexahedra with listed ids, and the inlet as polygons."""

    def words(*texts):
        return b"".join(text.encode().ljust(80, b"\0") for text in texts)

    def numbers(kind, *arrays):
        return b"".join(np.asarray(array, order + kind).tobytes() for array in arrays)

    geometry = words("C Binary", "box", "box", "node id given", "element id given", "extents")
    geometry, values = geometry + numbers("f4", [0, 2, 0, 1, 0, 1]), words("u")
    for part, (name, kind, cells) in enumerate(
        [("fluid", "hexa8", HEXES), ("inlet", "nsided", INLET)]
    ):
        head = words("part") + numbers("i4", part + 1)
        geometry += head + words(name, "coordinates") + numbers("i4", 45, range(1, 46))
        geometry += numbers("f4", POINTS.T) + words(kind)
        geometry += numbers("i4", len(cells), range(len(cells)), [4] * 4 * part, cells + 1)
        values += head + words("coordinates") + numbers("f4", field(POINTS))
    (folder / "a.geo").write_bytes(geometry)
    (folder / "u").write_bytes(values)
    (folder / "a.case").write_text(
        "FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: a.geo\nVARIABLE\nscalar per node: u u"
    )
    return folder / "a.case"


@pytest.mark.parametrize("order", ["", "<", ">"])
def test_an_ensight_geometry_is_refused_wherever_it_is_cut(order, tmp_path):
    path = binary_ensight(tmp_path, order) if order else samples.ensight(tmp_path).path
    assert meshes.domain_of(read_all(path)[0]).patches == samples.LABELLED
    content = (tmp_path / "a.geo").read_bytes()
    between = [content.rindex(b"part"), content.rindex(b"nsided" if order else b"quad4")]
    assert_refused(path, tmp_path / "a.geo", [*range(500, len(content) - 1, 23), *between, -2])


def test_ensight_files_need_no_last_line_break(tmp_path):
    path = samples.ensight(tmp_path).path
    expected = read_all(path)
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes().rstrip())
    assert read_all(path) == expected


def test_an_ensight_variable_cut_in_its_last_number_is_refused(tmp_path):
    assert_refused(samples.ensight(tmp_path).path, tmp_path / "u.02", range(-9, -1))


def test_an_ensight_case_cut_in_a_word_or_in_its_times_is_refused(tmp_path):
    path = samples.ensight(tmp_path).path
    content = path.read_bytes()
    lengths = [content.index(word) + 3 for word in (b"VARIABLE", b"scalar", b"TIME", b"0.5")]
    assert_refused(path, path, lengths)


@pytest.mark.parametrize("file", ["2/u", "constant/polyMesh/boundary"])
def test_an_openfoam_file_cut_in_its_patches_is_refused(file, tmp_path):
    assert_refused(samples.openfoam(tmp_path).path, tmp_path / file, range(-55, -1), file)


def test_a_compressed_openfoam_field_cut_at_its_end_is_refused(tmp_path):
    path, plain = samples.openfoam(tmp_path).path, tmp_path / "2" / "u"
    content = plain.read_bytes().replace(b"boundaryField", b" " * 99_999 + b"boundaryField")
    plain.with_suffix(".gz").write_bytes(gzip.compress(content))
    plain.unlink()
    assert_refused(path, plain.with_suffix(".gz"), [-4, -12, -20])


def test_legacy_text_cut_in_its_last_array_is_refused(tmp_path):
    path = samples.WRITERS["vtk-text"](tmp_path).path
    assert_refused(path, path, range(-100, -5, 7))


@pytest.mark.parametrize(("name", "binary"), [("a.stl", True), ("a.ply", False)])
def test_a_surface_that_lacks_faces_is_refused(name, binary, tmp_path):
    pv.Sphere(theta_resolution=6, phi_resolution=6).save(path := tmp_path / name, binary=binary)
    assert_refused(path, path, [-50, -200, -1000])
