"""One box of volume 2, with the field u = x + 2y + t, written in every format."""

import json
from dataclasses import dataclass
from pathlib import Path

import h5py
import meshio
import numpy as np
import pyvista as pv
from vtkmodules.vtkIOExodus import vtkExodusIIWriter

TIMES = (0.0, 0.5, 2.0)


@dataclass
class Sample:
    path: Path
    times: tuple = ()
    patches: tuple = ("outer",)
    location: str | None = "point"
    dimension: int = 3


def field(x, t=0.0):
    return x[:, 0] + 2 * x[:, 1] + t


def box(t=0.0):
    grid = pv.ImageData(dimensions=(5, 3, 3), spacing=(0.5, 0.5, 0.5)).cast_to_structured_grid()
    grid = grid.cast_to_unstructured_grid()
    grid["u"] = field(grid.points, t)
    return grid


POINTS = np.array(box().points, float)
HEXES = box().cells_dict[pv.CellType.HEXAHEDRON]
CENTRES = POINTS[HEXES].mean(axis=1)
INLET = HEXES[CENTRES[:, 0] < 0.5][:, [0, 4, 7, 3]]
LABELLED = ("inlet", "unlabelled")


def halves(t=0.0):
    parts = [box(t).extract_cells(rows) for rows in (CENTRES[:, 0] < 1, CENTRES[:, 0] > 1)]
    return [part.cast_to_unstructured_grid() for part in parts]


def rows(array):
    return "\n".join(
        " ".join(map(str, row)) for row in np.reshape(array, (len(array), -1)).tolist()
    )


def saved(name, **options):
    def write(folder):
        box().save(folder / name, **options)
        return Sample(folder / name)

    return write


def vtp(folder):
    sheet = pv.Plane(center=(1, 0.5, 0), i_size=2, j_size=1, i_resolution=4, j_resolution=2)
    sheet["u"] = field(sheet.points)
    sheet.save(folder / "a.vtp")
    return Sample(folder / "a.vtp", dimension=2)


def pvtu(folder):
    for index, half in enumerate(halves()):
        half.save(folder / f"a{index}.vtu")
    (folder / "a.pvtu").write_text(
        '<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid GhostLevel="0">'
        '<PPointData><PDataArray type="Float64" Name="u"/></PPointData>'
        f'<PPoints><PDataArray type="Float{8 * box().points.itemsize}" NumberOfComponents="3"/>'
        '</PPoints><Piece Source="a0.vtu"/><Piece Source="a1.vtu"/></PUnstructuredGrid></VTKFile>'
    )
    return Sample(folder / "a.pvtu")


def vtm(folder):
    inlet = pv.PolyData.from_regular_faces(POINTS, INLET).clean()
    blocks = {"fluid": pv.MultiBlock(halves()), "boundary": pv.MultiBlock({"inlet": inlet})}
    pv.MultiBlock(blocks).save(folder / "a.vtm")
    return Sample(folder / "a.vtm", patches=LABELLED)


def pvd(folder):
    entries = ""
    for t in reversed(TIMES):
        for part, half in enumerate(halves(t)):
            half.save(folder / f"{t}_{part}.vtu")
            entries += f'<DataSet timestep="{t}" part="{part}" file=".\\{t}_{part}.vtu"/>'
    text = f'<VTKFile type="Collection"><Collection>{entries}</Collection></VTKFile>'
    (folder / "a.pvd").write_text(text)
    return Sample(folder / "a.pvd", TIMES)


def series(folder):
    for t in TIMES:
        box(t).save(folder / f"{t}.vtk")
    files = [{"name": f"{t}.vtk", "time": t} for t in TIMES]
    (folder / "a.vtk.series").write_text(json.dumps({"files": files}))
    return Sample(folder / "a.vtk.series", TIMES)


def vtkhdf(folder):
    with h5py.File(folder / "a.vtkhdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=[2, 0], Type=np.bytes_("UnstructuredGrid"))
        root.update(Points=POINTS, Connectivity=HEXES.ravel(), Types=np.full(16, 12, "u1"))
        root.update(Offsets=8 * np.arange(17), NumberOfConnectivityIds=[HEXES.size])
        root.update(NumberOfPoints=[45], NumberOfCells=[16])
        root["PointData/u"] = np.concatenate([field(POINTS, t) for t in TIMES])
        steps = root.create_group("Steps")
        steps.attrs["NSteps"] = 3
        steps.update({"Values": TIMES, "NumberOfParts": [1] * 3, "PointDataOffsets/u": [0, 45, 90]})
        steps.update(
            {f"{key}Offsets": [0] * 3 for key in ("Part", "Point", "Cell", "ConnectivityId")}
        )
    return Sample(folder / "a.vtkhdf", TIMES)


def through_meshio(name, expected, **options):
    def write(folder):
        mesh = meshio.Mesh(POINTS, [("hexahedron", HEXES)], {"u": field(POINTS)})
        mesh.write(folder / name, **options)
        return Sample(folder / name, **expected)

    return write


def dolfinx(folder):
    """A mesh, facet tags, and one temporal collection for each function."""
    with h5py.File(folder / "a.h5", "w") as file:
        file.update(x=POINTS, cells=HEXES, facets=INLET, tags=np.full((4, 1), 7))
        file.update({f"{name}{t}": field(POINTS, t)[:, None] for name in "uv" for t in TIMES})
    item = '<DataItem Format="HDF">a.h5:/{}</DataItem>'.format
    include = (
        "<xi:include xpointer=\"xpointer(/Xdmf/Domain/Grid[@GridType='Uniform'][1]"
        '/*[self::Topology or self::Geometry])"/>'
    )
    functions = "".join(
        '<Grid GridType="Collection" CollectionType="Temporal">'
        + "".join(
            f'<Grid>{include}<Time Value="{t}"/>'
            f'<Attribute Name="{name}">{item(f"{name}{t}")}</Attribute></Grid>'
            for t in TIMES
        )
        + "</Grid>"
        for name in "vu"
    )
    (folder / "a.xdmf").write_text(
        '<Xdmf xmlns:xi="https://www.w3.org/2001/XInclude"><Domain><Grid GridType="Uniform">'
        f'<Topology TopologyType="Hexahedron">{item("cells")}</Topology>'
        f'<Geometry>{item("x")}</Geometry></Grid><Grid Name="tags" GridType="Uniform">'
        '<xi:include xpointer="xpointer(/Xdmf/Domain/Grid/Geometry)"/>'
        f'<Topology TopologyType="Quadrilateral">{item("facets")}</Topology>'
        f'<Attribute Name="tags" Center="Cell">{item("tags")}</Attribute></Grid>'
        f"{functions}</Domain></Xdmf>"
    )
    return Sample(folder / "a.xdmf", TIMES, ("7", "unlabelled"))


def gmsh_series(folder):
    """Version 2.2, with scattered node tags and values in another order than the nodes."""
    tags = 1000 - 7 * np.arange(45)
    nodes = "\n".join(f"{tag} {rows([x])}" for tag, x in zip(tags, POINTS, strict=True))
    elements = [f"3 2 5 1 {rows([quad])}" for quad in tags[INLET]]
    elements += [f"5 2 {group} 1 {rows([cell])}" for group in (1, 2) for cell in tags[HEXES]]
    text = (
        '$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n2 5 "inlet"\n$EndPhysicalNames\n'
    )
    text += f"$Nodes\n45\n{nodes}\n$EndNodes\n$Elements\n36\n"
    text += (
        "".join(f"{index + 1} {line}\n" for index, line in enumerate(elements)) + "$EndElements\n"
    )
    for step, t in enumerate(TIMES):
        values = "\n".join(
            f"{tag} {u}" for tag, u in sorted(zip(tags, field(POINTS, t), strict=True))
        )
        text += f'$NodeData\n1\n"u"\n1\n{t}\n3\n{step}\n1\n45\n{values}\n$EndNodeData\n'
    (folder / "a.msh").write_text(text)
    return Sample(folder / "a.msh", TIMES, LABELLED)


def exodus(folder):
    grid, writer = box(), vtkExodusIIWriter()
    grid.cell_data["ObjectId"] = np.where(CENTRES[:, 0] < 1, 1, 2).astype(np.int32)
    writer.SetFileName(str(folder / "a.exo"))
    writer.SetInputData(grid)
    writer.Write()
    return Sample(folder / "a.exo", (0.0,))


def cgns(folder):
    def node(parent, name, label, value=None):
        group = parent.create_group(name, track_order=True)
        if isinstance(value, str):
            value = np.frombuffer(value.encode(), "i1")
        elif value is not None:
            value = np.asarray(value)
            value = value.astype("i4") if value.dtype == int else value
        kind = (
            "MT"
            if value is None
            else {"i1": "C1", "i4": "I4", "f4": "R4", "f8": "R8"}[value.dtype.str[1:]]
        )
        for key, text, size in ("name", name, 33), ("label", label, 33), ("type", kind, 3):
            group.attrs.create(key, text, dtype=f"S{size}")
        group.attrs["flags"] = np.ones(1, "i4")
        if value is not None:
            group[" data"] = value
        return group

    with h5py.File(folder / "a.cgns", "w", track_order=True) as file:
        for key, text in {
            "name": "HDF5 MotherNode",
            "label": "Root Node of HDF5 File",
            "type": "MT",
        }.items():
            file.attrs.create(key, text, dtype="S3" if key == "type" else "S33")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", "i1")
        node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t", np.float32([3.4]))
        base = node(file, "Base", "CGNSBase_t", [3, 3])
        node(node(base, "Steps", "BaseIterativeData_t", [3]), "TimeValues", "DataArray_t", TIMES)
        zone = node(base, "Zone", "Zone_t", [[45], [16], [0]])
        node(zone, "ZoneType", "ZoneType_t", "Unstructured")
        coordinates = node(zone, "GridCoordinates", "GridCoordinates_t")
        for axis, x in zip("XYZ", POINTS.T, strict=True):
            node(coordinates, f"Coordinate{axis}", "DataArray_t", x)
        for name, kind, span, cells in ("Cells", 17, [1, 16], HEXES), ("Faces", 7, [17, 20], INLET):
            section = node(zone, name, "Elements_t", [kind, 0])
            node(section, "ElementRange", "IndexRange_t", span)
            node(section, "ElementConnectivity", "DataArray_t", cells.ravel() + 1)
        inlet = node(node(zone, "ZoneBC", "ZoneBC_t"), "inlet", "BC_t", "BCInflow")
        node(inlet, "GridLocation", "GridLocation_t", "FaceCenter")
        node(inlet, "PointRange", "IndexRange_t", [[17], [20]])
        for step, t in enumerate(TIMES):
            node(node(zone, f"Flow{step}", "FlowSolution_t"), "u", "DataArray_t", field(POINTS, t))
        pointers = np.frombuffer(b"".join(b"Flow%d" % i + b" " * 27 for i in range(3)), "i1")
        history = node(zone, "History", "ZoneIterativeData_t")
        node(history, "FlowSolutionPointers", "DataArray_t", pointers.reshape(3, 32))
    return Sample(folder / "a.cgns", TIMES, LABELLED)


def ensight(folder):
    def column(values):
        return "".join(f"{value:12.5e}\n" for value in np.ravel(values))

    geometry, heads = "box\nbox\nnode id off\nelement id off\n", []
    for part, (name, kind, cells) in enumerate(
        [("fluid", "hexa8", HEXES), ("inlet", "quad4", INLET)]
    ):
        heads.append(f"part\n{part + 1:10d}\n")
        geometry += f"{heads[-1]}{name}\ncoordinates\n{45:10d}\n{column(POINTS.T)}"
        geometry += f"{kind}\n{len(cells):10d}\n"
        geometry += "".join("".join(f"{node + 1:10d}" for node in cell) + "\n" for cell in cells)
    (folder / "a.geo").write_text(geometry)
    for step, t in enumerate(TIMES):
        values = "".join(f"{head}coordinates\n{column(field(POINTS, t))}" for head in heads)
        (folder / f"u.{step:02d}").write_text(f"u\n{values}")
    (folder / "a.case").write_text(
        "FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: a.geo\nVARIABLE\nscalar per node: 1 u u.**\n"
        "TIME\ntime set: 1\nnumber of steps: 3\nfilename start number: 0\nfilename increment: 1\n"
        "time values: 0 0.5 2\n"
    )
    return Sample(folder / "a.case", TIMES, LABELLED)


def box_faces():
    """Each face's nodes and cells: inner faces, then the inlet's, then the walls'."""
    sides = [[0, 4, 7, 3], [1, 2, 6, 5], [0, 1, 5, 4], [3, 7, 6, 2], [0, 3, 2, 1], [4, 5, 6, 7]]
    faces = {}
    for cell, nodes in enumerate(HEXES):
        for face in nodes[sides]:
            faces.setdefault(frozenset(face), (face, []))[1].append(cell)
    return sorted(faces.values(), key=lambda f: (-len(f[1]), POINTS[f[0], 0].any(), f[1]))


def foam_file(path, kind, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    head = f"FoamFile\n{{\nversion 2.0;\nformat ascii;\nclass {kind};\nobject {path.name};\n}}\n"
    path.write_text(f"{head}{body}\n")


def foam_field(path, values):
    inner = f"internalField nonuniform List<scalar> 16({rows([values])});"
    sides = "boundaryField {inlet {type zeroGradient;} walls {type zeroGradient;}}"
    foam_file(path, "volScalarField", f"dimensions [0 0 0 0 0 0 0];\n{inner}\n{sides}")


def openfoam(folder, root="."):
    faces, mesh = box_faces(), folder / root / "constant" / "polyMesh"
    for name, kind, entries in [
        ("points", "vectorField", [f"({rows([x])})" for x in POINTS]),
        ("faces", "faceList", [f"4({rows([nodes])})" for nodes, _ in faces]),
        ("owner", "labelList", [str(cells[0]) for _, cells in faces]),
        ("neighbour", "labelList", [str(cells[1]) for _, cells in faces[:28]]),
        ("boundary", "polyBoundaryMesh", [
            "inlet {type patch; nFaces 4; startFace 28;}",
            "walls {type wall; inGroups 1(wall); nFaces 36; startFace 32;}",
        ]),
    ]:  # fmt: skip
        foam_file(mesh / name, kind, f"{len(entries)}\n(\n" + "\n".join(entries) + "\n)")
    for t in TIMES:
        foam_field(folder / root / f"{t:g}" / "u", field(CENTRES, t))
    foam_file(folder / "system" / "controlDict", "dictionary", "deltaT 0.5;")
    (folder / "a.foam").touch()
    return Sample(folder / "a.foam", TIMES, ("inlet", "walls"), "cell")


def decomposed(folder):
    return openfoam(folder, "processor0")


def tecplot(folder):
    text = 'TITLE = "box"\nVARIABLES = "X", "Y", "Z", "u"\n'
    for t in TIMES:
        text += 'ZONE T="box", N=45, E=16, DATAPACKING=POINT, ZONETYPE=FEBRICK, '
        text += f"SOLUTIONTIME={t}, STRANDID=1\n"
        text += f"{rows(np.column_stack([POINTS, field(POINTS, t)]))}\n{rows(HEXES + 1)}\n"
    (folder / "a.dat").write_text(text)
    return Sample(folder / "a.dat", TIMES)


def med(folder):
    cells = [("hexahedron", HEXES), ("quad", INLET)]
    tags = {"cell_tags": [np.zeros(16, int), np.full(4, -2)]}
    mesh = meshio.Mesh(POINTS, cells, {"u": field(POINTS)}, tags)
    mesh.cell_tags = {-2: ["inlet"]}
    mesh.write(folder / "a.med")
    with h5py.File(folder / "a.med", "r+") as file:
        steps = file["CHA/u"]
        (first,) = steps
        for step, t in enumerate(TIMES[1:]):
            steps.copy(first, name := f"{step + 2:020d}{1:020d}")
            steps[name].attrs["PDT"] = t
            steps[name]["NOE/MED_NO_PROFILE_INTERNAL/CO"][:] = field(POINTS, t)
    return Sample(folder / "a.med", TIMES, LABELLED)


def abaqus_part(name, points, cells, kind="C3D8R"):
    def table(array):
        return "".join(
            f"{i + 1}, {', '.join(map(str, row))}\n" for i, row in enumerate(array.tolist())
        )

    nodes = f"*Node\n** comment\n{table(points)}"
    return f"*Part, name={name}\n{nodes}*Element, type={kind}\n{table(cells + 1)}"


def abaqus(folder):
    (folder / "mesh.txt").write_text(abaqus_part("box", POINTS, HEXES, "DC3D8"))
    (folder / "a.inp").write_text(
        "*Heading\n*Include, input=mesh.txt\n*Nset, nset=inlet, generate\n1, 41, 5\n"
        "*Nset, nset=all, generate\n1, 45\n*End Part\n"
    )
    return Sample(folder / "a.inp", (), LABELLED, None)


def su2(folder):
    (folder / "a.su2").write_text(
        f"NDIME= 3\nNELEM= 16\n{rows(np.insert(HEXES, 0, 12, axis=1))}\nNPOIN= 45\n{rows(POINTS)}\n"
        f"NMARK= 1\nMARKER_TAG= inlet\nMARKER_ELEMS= 4\n{rows(np.insert(INLET, 0, 9, axis=1))}\n"
    )
    return Sample(folder / "a.su2", (), LABELLED, None)


def csv(folder):
    table = np.vstack([np.column_stack([POINTS, np.full(45, t), field(POINTS, t)]) for t in TIMES])
    np.savetxt(folder / "a.csv", table, delimiter=",", header="x,y,z,t,u")
    return Sample(folder / "a.csv", TIMES, (), dimension=0)


def npz(folder):
    np.savez(folder / "a.npz", points=POINTS, times=TIMES, u=[field(POINTS, t) for t in TIMES])
    return Sample(folder / "a.npz", TIMES, (), dimension=0)


WRITERS = {
    "vtu": saved("a.vtu"),
    "vtu-text": saved("a.vtu", binary=False),
    "vtk": saved("a.vtk"),
    "vtk-text": saved("a.vtk", binary=False),
    "xdmf": through_meshio("a.xdmf", {}),
    "xdmf-text": through_meshio("a.xdmf", {}, data_format="XML"),
    "gmsh-2-binary": through_meshio("a.msh", {}, file_format="gmsh22"),
    "gmsh-4-binary": through_meshio("a.msh", {}, file_format="gmsh"),
} | {
    write.__name__: write
    for write in [
        *(vtp, pvtu, vtm, pvd, series, vtkhdf, dolfinx, gmsh_series, exodus, cgns, ensight),
        *(openfoam, decomposed, tecplot, med, abaqus, su2, csv, npz),
    ]
}
