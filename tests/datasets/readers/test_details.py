"""What particular writers do, and what libraries get wrong about it."""

import shutil

import meshio
import numpy as np
import pytest
import pyvista as pv
from scipy.io import netcdf_file

from geo_rom.datasets import meshes, readers
from geo_rom.datasets.arrays import GridArrays
from geo_rom.datasets.elements import reference_cell
from geo_rom.datasets.merging import with_patches
from geo_rom.datasets.readers.gmsh_order import vtk_order
from geo_rom.errors import InputError
from tests.datasets.readers import samples
from tests.datasets.readers.samples import CENTRES, HEXES, POINTS, TIMES, box, field


def opened(path, text):
    path.write_text(text)
    return readers.read(path)


def measure(grid):
    return meshes.domain_of(grid).weight.sum()


def test_a_vtu_with_two_pieces_has_both_cells(tmp_path):
    array = '<DataArray type="{}" Name="{}" NumberOfComponents="{}" format="ascii">{}'
    array = f"{array}</DataArray>".format
    cells = array("Int32", "connectivity", 1, "0 1 2") + array("Int32", "offsets", 1, "3")
    pieces = "".join(
        f'<Piece NumberOfPoints="3" NumberOfCells="1"><Points>'
        f"{array('Float32', 'x', 3, x)}</Points>"
        f"<Cells>{cells}{array('UInt8', 'types', 1, '5')}</Cells></Piece>"
        for x in ("0 0 0 1 0 0 0 1 0", "1 0 0 1 1 0 0 1 0")
    )
    text = (
        f'<VTKFile type="UnstructuredGrid"><UnstructuredGrid>{pieces}</UnstructuredGrid></VTKFile>'
    )
    domain = meshes.domain_of(opened(tmp_path / "a.vtu", text).step(0))
    assert (len(domain.simplices), domain.weight.sum(), len(domain.facets)) == pytest.approx(
        (2, 1, 4)
    )


def test_an_abaqus_file_with_two_parts_is_refused(tmp_path):
    parts = (samples.abaqus_part(name, POINTS, HEXES) + "*End Part\n" for name in "ab")
    with pytest.raises(InputError, match="several parts"):
        opened(tmp_path / "a.inp", "".join(parts))


def test_an_abaqus_file_may_have_several_blocks_of_nodes(tmp_path):
    text = "*NODE\n10, 0., 0.\n20, 2., 0.\n*NODE\n5, 0., 1.\n*ELEMENT, TYPE=CPE3\n1, 10, 20,\n5\n"
    assert measure(opened(tmp_path / "a.inp", text).step(0)) == 1


@pytest.mark.parametrize("name", ["a.vtk", "a.xdmf", "a.npz"])
def test_big_endian_and_float64_arrays_load_with_the_same_values(name, tmp_path):
    values = np.random.default_rng(0).normal(size=(45, 3))
    if name.endswith("npz"):
        np.savez(tmp_path / name, points=POINTS.astype(">f8"), u=values.astype(">f8"))
    else:
        mesh = meshio.Mesh(
            POINTS.astype(">f8"), [("hexahedron", HEXES)], {"u": values.astype(">f8")}
        )
        mesh.write(tmp_path / name)
    grid = readers.read_mesh(tmp_path / name)
    assert grid["u"].dtype == np.float64
    np.testing.assert_array_equal(grid["u"], values)
    np.testing.assert_array_equal(grid.points, POINTS)
    np.testing.assert_array_equal(
        grid.cell_connectivity[:8], range(8) if "npz" in name else HEXES[0]
    )


def test_fields_leave_out_bookkeeping_and_prefer_cell_values(tmp_path):
    grid = box()
    for name in "u", "cellID", "vtkGhostType", "gmsh:physical", "patch", "MaterialIDs", "humid":
        grid.cell_data[name] = np.zeros(16, np.uint8)
    grid.point_data["v"], grid.point_data["note"] = POINTS, ["a"] * 45
    grid.save(tmp_path / "a.vtu")
    fields = readers.read(tmp_path / "a.vtu").fields
    assert fields == {"u": ("cell", 1), "v": ("point", 3), "humid": ("cell", 1)}


@pytest.mark.parametrize(
    "name", ["dolfinx", "vtkhdf", "cgns", "ensight", "openfoam", "gmsh_series"]
)
def test_a_step_keeps_its_values_when_others_are_read(name, tmp_path):
    result = readers.read(samples.WRITERS[name](tmp_path).path)
    grids = [result.step(index) for index in (0, 2, 1, 0)]
    np.testing.assert_allclose([grid["u"][0] - grids[0]["u"][0] for grid in grids], [0, 2, 0.5, 0])


@pytest.mark.parametrize("name", ["dolfinx", "vtkhdf", "openfoam"])
def test_steps_share_a_mesh_that_is_stored_once(name, tmp_path):
    result = readers.read(samples.WRITERS[name](tmp_path).path)
    assert np.shares_memory(result.step(1).points, result.step(2).points)


def test_xdmf_functions_in_separate_collections_are_all_read(tmp_path):
    assert list(readers.read(samples.dolfinx(tmp_path).path).fields) == ["v", "u"]


def test_xdmf_tags_on_some_cells_do_not_hide_the_fields(tmp_path):
    path = samples.dolfinx(tmp_path).path
    tags = (
        '<Grid><xi:include xpointer="xpointer(/Xdmf/Domain/Grid/Geometry)"/>'
        '<Topology TopologyType="Hexahedron"><DataItem Dimensions="1 8" NumberType="Int">'
        f'{samples.rows(HEXES[:1])}</DataItem></Topology><Attribute Name="tag" Center="Cell">'
        '<DataItem Dimensions="1" NumberType="Int">3</DataItem></Attribute></Grid></Domain>'
    )
    assert "u" in opened(path, path.read_text().replace("</Domain>", tags)).fields


def test_a_set_of_the_bodys_own_cells_is_no_patch():
    body = [("zone", GridArrays.of(box()))]
    inlet = ("inlet", GridArrays.of(pv.UnstructuredGrid({pv.CellType.QUAD: samples.INLET}, POINTS)))
    assert with_patches(body, [*body, inlet]) == [*body, inlet]


@pytest.mark.parametrize("suffix", ["stl", "ply", "obj", "vtkhdf"])
def test_a_surface_may_come_in_a_graphics_format(suffix, tmp_path):
    pv.Cube().triangulate().save(path := tmp_path / f"a.{suffix}")
    domain = meshes.domain_of(readers.read(path).step(0))
    assert (domain.weight.sum(), len(domain.facets)) == (pytest.approx(6), 0)


def test_xdmf_may_mix_cell_types(tmp_path):
    cells = [("quad", samples.INLET), ("line", HEXES[:1, :2]), ("hexahedron", HEXES)]
    meshio.Mesh(POINTS, cells).write(tmp_path / "a.xdmf")
    grid = readers.read(tmp_path / "a.xdmf").step(0)
    assert (grid.n_cells, measure(grid)) == (21, pytest.approx(2))


def test_xdmf_may_be_a_lattice_with_listed_times_and_slices_of_one_array(tmp_path):
    np.concatenate([field(POINTS, t) for t in TIMES]).astype(">f8").tofile(tmp_path / "u.bin")
    grids = "".join(
        '<Grid><Topology Reference="XML">/Xdmf/Domain/Topology</Topology>'
        '<Geometry Reference="/Xdmf/Domain/Geometry[1]"/><Attribute Name="u">'
        f'<DataItem ItemType="HyperSlab"><DataItem Dimensions="3 2">{step} 0 1 1 1 45</DataItem>'
        '<DataItem Dimensions="3 45" Format="Binary" Precision="8" Endian="Big">u.bin</DataItem>'
        "</DataItem></Attribute></Grid>"
        for step in range(3)
    )
    result = opened(
        tmp_path / "a.xmf",
        '<Xdmf><Domain><Topology TopologyType="3DCoRectMesh" Dimensions="3 3 5"/>'
        '<Geometry GeometryType="ORIGIN_DXDYDZ"><DataItem Dimensions="3">0 0 0</DataItem>'
        '<DataItem Dimensions="3">.5 .5 .5</DataItem></Geometry><Grid CollectionType="Temporal">'
        '<Time TimeType="List"><DataItem Dimensions="3">0 .5 2</DataItem></Time>'
        f"{grids}</Grid></Domain></Xdmf>",
    )
    assert result.times == TIMES
    np.testing.assert_allclose(result.step(2)["u"], field(result.step(2).points, 2))


@pytest.mark.parametrize("name", ["pvd", "dolfinx"])
def test_two_steps_with_one_time_are_refused(name, tmp_path):
    path = samples.WRITERS[name](tmp_path).path
    with pytest.raises(InputError, match="time"):
        opened(path, path.read_text().replace('="0.5"', '="2.0"'))


def test_gmsh_4_gives_groups_and_element_values_by_tag(tmp_path):
    result = opened(
        tmp_path / "a.msh",
        "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n"
        '$PhysicalNames\n1\n1 4 "hot wall"\n$EndPhysicalNames\n'
        "$Entities\n0 1 1 0\n1 0 0 0 1 0 0 1 4 0\n1 0 0 0 1 1 0 0 1 1\n$EndEntities\n"
        "$Nodes\n1 4 2 9\n2 1 0 4\n9\n2\n3\n4\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n$EndNodes\n"
        "$Elements\n2 3 1 8\n1 1 1 1\n1 9 2\n2 1 2 2\n8 9 2 3\n5 9 3 4\n$EndElements\n"
        '$ElementData\n1\n"p"\n1\n0\n3\n0\n1\n2\n5 50\n8 80\n$EndElementData\n',
    )
    assert list(result.step(0)["p"][:2]) == [80, 50]
    assert meshes.domain_of(result.step(0)).patches == ("hot wall", "unlabelled")


def test_high_order_gmsh_nodes_go_to_their_places():
    outside = [(0, 0), (3, 0), (3, 3), (0, 3), (1, 0), (2, 0), (3, 1), (3, 2), (2, 3), (1, 3)]
    nodes = np.array([*outside, (0, 2), (0, 1), (1, 1), (2, 1), (2, 2), (1, 2)])
    cell = reference_cell(pv.CellType.LAGRANGE_QUADRILATERAL, 16)
    expected = np.reshape(cell.GetParametricCoords(), (16, 3))[:, :2]
    np.testing.assert_allclose(nodes[vtk_order("quad16", 16)[1]] / 3, expected)


def test_openfoam_leaves_out_an_initial_time_that_lacks_fields(tmp_path):
    samples.openfoam(tmp_path)
    for time in "0.5", "2":
        samples.foam_field(tmp_path / time / "vorticity", CENTRES[:, 0])
    result = readers.read(tmp_path)
    assert (result.times, sorted(result.fields)) == ((0.5, 2), ["u", "vorticity"])


def test_a_steady_openfoam_case_is_its_last_iteration(tmp_path):
    samples.openfoam(tmp_path)
    samples.foam_file(
        tmp_path / "system/fvSchemes", "dictionary", "ddtSchemes {default steadyState;}"
    )
    result = readers.read(tmp_path)
    assert result.times == ()
    np.testing.assert_allclose(result.step(0)["u"][:16], field(CENTRES, 2))


def test_exodus_follows_a_series_into_its_next_file(tmp_path):
    path = samples.exodus(tmp_path).path
    with netcdf_file(shutil.copy(path, f"{path}-s002"), "a", mmap=False) as file:
        file.variables["time_whole"][0] = 3
    assert readers.read(path).times == (0, 3)


def test_tecplot_zones_may_be_ordered_share_variables_and_hold_cell_values(tmp_path):
    result = opened(
        tmp_path / "a.dat",
        'VARIABLES = "x [m]"\n"y [m]"\n"p"\n'
        "ZONE I=3, J=2, DATAPACKING=BLOCK\n VARLOCATION=([3]=CELLCENTERED), SOLUTIONTIME=1\n"
        "0 1 2 0 1 2\n0 0 0 1 1 1\n5 6\n# comment\n"
        "ZONE I=3, J=2, DATAPACKING=BLOCK, VARLOCATION=([3]=CELLCENTERED), SOLUTIONTIME=2\n"
        "VARSHARELIST=([1-2]=1)\n7, 8.0D0\n",
    )
    assert (result.times, result.fields) == ((1, 2), {"p": ("cell", 1)})
    assert (list(result.step(1)["p"]), measure(result.step(1))) == ([7, 8], pytest.approx(2))


@pytest.mark.parametrize(
    "text",
    [
        "x,y,u_x,u_y,T\n0,0,1.5,2,3\n1,2,4,5,6\n",
        "\ufeffX;Y;u_x;u_y;T\r\n0;0;1,5;2;3\r\n\r\n1;2;4;5;6\r\n",
        '"u:0","u:1","T","Points:0","Points:1","Points:2"\n1.5,2,3,0,0,0\n4,5,6,1,2,0\n',
        "nodenumber, x-coordinate, y-coordinate,u_x,u_y,T\n1, 0, 0, 1.5, 2, 3\n2, 1, 2, 4, 5, 6",
    ],
)
def test_point_tables_as_programs_save_them_give_one_cloud(text, tmp_path):
    result = opened(tmp_path / "a.csv", text)
    assert (result.times, result.fields) == ((), {"T": ("point", 1), "u": ("point", 2)})
    np.testing.assert_array_equal(result.step(0).points, [[0, 0, 0], [1, 2, 0]])
    np.testing.assert_array_equal(result.step(0)["u"], [[1.5, 2], [4, 5]])


@pytest.mark.parametrize("linked", ["a.pvd", "*"])
def test_a_linked_index_finds_its_files(linked, tmp_path):
    (source := tmp_path / "scratch").mkdir()
    samples.pvd(source)
    for file in source.glob(linked):
        (tmp_path / file.name).symlink_to(file)
    result = readers.read(tmp_path / "a.pvd")
    assert (result.times, result.step(2)["u"].min()) == (TIMES, 2)


def test_a_cloud_in_another_encoding_is_refused_and_not_misnamed(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,T [°C]\n0,0,1.5\n1,1,2.5", encoding="cp1252")
    with pytest.raises(InputError, match="UTF-8"):
        readers.read(tmp_path / "a.csv")


def test_a_patch_name_with_accents_survives_reading_and_saving(tmp_path):
    path = samples.gmsh_series(tmp_path).path
    path.write_bytes(path.read_bytes().replace(b"inlet", "entrée".encode()))
    readers.read(path).step(0).save(saved := tmp_path / "a.vtu")
    assert meshes.domain_of(readers.read(saved).step(0)).patches == ("entrée", "unlabelled")
