import csv

import numpy as np
import pytest
import pyvista as pv

from geo_rom.datasets import meshes, readers
from tests.datasets.readers.samples import WRITERS, field


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_box_at_every_step(name, tmp_path, capfd):
    sample = WRITERS[name](tmp_path)
    capfd.readouterr()
    result = readers.read(sample.path)
    assert result.times == sample.times
    assert result.fields.get("u") == (sample.location and (sample.location, 1))
    for step, time in enumerate(result.times or [0.0]):
        grid = result.step(step)
        domain = meshes.domain_of(grid, location=sample.location or "point")
        assert domain.dimension == sample.dimension
        assert domain.weight.sum() == pytest.approx(2 if sample.dimension else 1)
        assert domain.patches == sample.patches
        if sample.location:
            used = domain.weight > 0
            np.testing.assert_allclose(grid["u"][used], field(domain.pos[used], time), atol=1e-6)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", WRITERS)
def test_a_result_lists_every_file_that_was_written(name, tmp_path):
    sample = WRITERS[name](tmp_path)
    written = set(filter(lambda path: path.is_file(), tmp_path.rglob("*")))
    assert written <= set(readers.read(sample.path).files)


@pytest.mark.parametrize("name", ["vtm", "gmsh_series", "cgns", "openfoam", "abaqus", "su2", "med"])
def test_patches_lie_where_the_file_says_after_saving_as_vtu(name, tmp_path):
    readers.read(WRITERS[name](tmp_path).path).step(0).save(tmp_path / "saved.vtu")
    domain = meshes.domain_of(pv.read(tmp_path / "saved.vtu"))
    at_inlet = (domain.nodes[domain.facets, 0] == 0).all(axis=1)
    assert len(domain.facets) == 80
    np.testing.assert_array_equal(domain.facet_patch == domain.patches.index("inlet"), at_inlet)


def test_public_files_give_their_dimension_and_measure(shared):
    with (shared / "meshes" / "INDEX.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    assert rows
    for row in rows:
        summary = meshes.summarise(shared / "meshes" / row["path"])
        assert summary["dimension"] == int(row["dimension"]), row["path"]
        # One file is a curved sphere whose listed area is that of flat triangles.
        tolerance = 1e-2 if row["path"].endswith("dolfinx/mesh.xdmf") else 1e-3
        expected = pytest.approx(float(row["measure"]), rel=tolerance) if row["measure"] else None
        assert summary["measure"] == expected, row["path"]


@pytest.mark.parametrize(
    ("path", "steps", "patches"),
    [
        ("OpenFOAM/cavity", 6, ["fixedWalls", "frontAndBack", "movingWall"]),
        ("FLUENTCFF/room.cas.h5", 0, ["inlet", "outlet", "wall-4", "wall-5", "wall-6"]),
        ("coarseGrid.e", 1, ["bottom", "left", "right", "top"]),
        ("meshio/out.xdmf", 5, ["outer"]),
    ],
)
def test_public_files_give_their_steps_and_patches(shared, path, steps, patches):
    summary = meshes.summarise(shared / "meshes" / "vtk-data" / path)
    assert (len(summary["times"]), summary["patches"]) == (steps, patches)
