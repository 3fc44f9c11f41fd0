import pytest

from geo_rom.datasets.options import Options, read_options
from geo_rom.datasets.problems import refuse
from geo_rom.datasets.table import read_table
from geo_rom.errors import InputError

FILES = ["runs/case_10.vtu", "runs/case_1.vtu", "runs/case_2.vtu"]
CLEAN = """file,radius,Re,split
runs/case_10.vtu,0.25,1500,train
runs/case_1.vtu,-0.001,100,val
runs/case_2.vtu,1.125,200,test
"""
EXPECTED = [
    (("runs/case_10.vtu",), (0.25, 1500.0), "train"),
    (("runs/case_1.vtu",), (-0.001, 100.0), "val"),
    (("runs/case_2.vtu",), (1.125, 200.0), "test"),
]
GERMAN = CLEAN.replace(",", ";").replace("0.", "0,").replace("1.1", "1,1").replace(",vtu", ".vtu")


def with_column(name, *cells, first=False):
    pairs = zip((name, *cells), CLEAN.splitlines(), strict=True)
    return "\n".join(",".join(pair if first else pair[::-1]) for pair in pairs)


@pytest.fixture
def read(tmp_path):
    (tmp_path / "runs").mkdir()
    for file in FILES + [f"{i}.vtu" for i in range(12)]:
        (tmp_path / file).touch()

    def read(text, **options):
        (tmp_path / "cases.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        problems = []
        table = read_table(tmp_path, Options().updated(options), problems)
        refuse("data", problems)
        return table

    return read


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "grouped thousands": GERMAN.replace("1500", "1.500"),
    "quoted thousands": CLEAN.replace("1500", '"1,500"'),
    "quoted decimal commas": '"' + GERMAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "    "),
    "padding": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("file", "File").replace("split", "SPLIT").replace("val", "Val"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "One file per run,,,\nsep=,\n\n" + CLEAN,
    "comments": "# " + CLEAN + "# runs/case_3.vtu,1,2,train\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "backslashes": CLEAN.replace("runs/", ".\\runs\\"),
    "drive": CLEAN.replace("runs/", "C:\\Users\\me\\study\\runs\\"),
    "case of paths": CLEAN.replace("runs/case", "Runs/CASE"),
    "exponents": CLEAN.replace("-0.001", "−1.0E-03").replace("1500", "1.5D3"),
    "notes": with_column("notes", '"slow, rerun"', "", "42"),
    "other text": with_column("solver", "gmres", "cg", "cg"),
    "dates": with_column("started", "2024-01-02", "2024-01-03", "2024-02-01"),
    "run number": with_column("Run No.", "10", "1", "2", first=True),
    "id": with_column("id", "1007", "1001", "1003"),
    "run number as floats": with_column("run", "1.0e+00", "2.0e+00", "3.0e+00"),
    "capital ID": with_column("ID", "3", "1", "2"),
    "repeated id": with_column("geometry_id", "4", "4", "9"),
    "pandas index": with_column("", "0", "1", "2", first=True),
    "hash column": with_column("#", "1", "2", "3", first=True),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, way):
    table = read(SAVED[way])
    assert table.names == ("radius", "Re")
    assert [(run.files, run.values, run.split) for run in table.runs] == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row with a column named file"),
        ("file,a\n", "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("0.25", ""), "line 2: radius is empty"),
        (CLEAN.replace("0.25", "nan"), "line 2: radius is 'nan'"),
        (CLEAN.replace("200", "2OO"), "line 4: Re is '2OO'"),
        (CLEAN.replace("0.25", "0,25"), "line 2 has 5 cells"),
        (CLEAN.replace("Re", "radius"), "Two columns"),
        (CLEAN.replace("Re", ""), "no name"),
        (CLEAN.replace("case_2", "case_1"), "also on line 3"),
        (CLEAN.replace("val", "dev"), "line 3: the split is 'dev'"),
        (with_column("gap", "1 mm", "2 mm", "5 mm"), "gap is '1 mm'"),
        (with_column("gap", "0.1", "#N/A", "0.2", first=True), "gap is '#N/A'"),
        (with_column("gap", "0.1", "tbd", "tbd"), "gap is 'tbd'"),
        (with_column("ID", "20", "25", "20"), "ID .*run number"),
        (with_column("Versuch", "2", "1", "3"), "Versuch.*run number"),
        (with_column("k", "10", "1", "2"), "k .*run number"),
        ("file;Re\n1.vtu;1.000\n2.vtu;2.500", "decimal mark is unclear"),
        ("file\tRe\n1.vtu\t1,000\n2.vtu\t2,500", "decimal mark is unclear"),
        ("File,T\n1.vtu,0.5\n2.vtu,1.5", "time or a parameter"),
    ],
)
def test_a_doubtful_table_gets_a_message_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_options_settle_each_doubt(read):
    counted = with_column("Versuch", "2", "1", "3")
    assert read(counted, ignore=["versuch"]).names == ("radius", "Re")
    assert read(counted, parameters=["Versuch"]).names == ("radius", "Re", "Versuch")
    assert read(counted, geometry=["Versuch"]).names == ("radius", "Re", "Versuch")
    assert read("file;Re\n1.vtu;1.000\n2.vtu;2.500", decimal=",").runs[1].values == (2500,)
    assert read("file,t\n1.vtu,0.5\n2.vtu,1.5", parameters=["t"]).names == ("t",)
    assert read("file,Zeit\n1.vtu,0.5\n2.vtu,1.5", time="Zeit").runs[0].times == (0.5, 1.5)


def test_whole_and_evenly_spaced_numbers_can_be_parameters(read):
    rows = [f"{i}.vtu,{1 + i % 4},{100 * (i + 1)},{i / 10},{300 + i % 2},{i}0" for i in range(12)]
    table = read("\n".join(["file,fins,Reynolds number,refractive index,T,dp", *rows]))
    assert table.names == ("fins", "Reynolds number", "refractive index", "T", "dp")


def test_a_counter_that_is_the_only_parameter_is_kept_with_a_warning(read):
    with pytest.warns(UserWarning, match="run number"):
        assert read("file,fins\n5.vtu,1\n6.vtu,2\n7.vtu,3").names == ("fins",)


def test_rows_of_equal_parameters_are_one_run_in_order_of_time(read):
    table = read("file,a,t,step\n0.vtu,1.5,2,1\n1.vtu,2.5,0,0\n2.vtu,1.5,0,0\n3.vtu,2.5,3,1")
    assert [(run.files, run.times, run.values) for run in table.runs] == [
        (("2.vtu", "0.vtu"), (0, 2), (1.5,)),
        (("1.vtu", "3.vtu"), (0, 3), (2.5,)),
    ]


def test_too_many_cases_are_refused_before_any_file_is_sought(read):
    with pytest.raises(InputError, match="limit of 50,000"):
        read("file\n" + "".join(f"x{i}.vtu\n" for i in range(50_001)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('feilds = ["u"]', "Unknown option 'feilds'"),
        ("fields = []", "fields must be"),
        ("geometry = 3", "geometry must be"),
        ('[patches]\ninlet = "a"', "patches must be"),
        ("fields = [u]", "as TOML"),
    ],
)
def test_a_bad_options_file_is_refused(tmp_path, text, cause):
    (tmp_path / "geo-rom.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_options(tmp_path)


def test_accents_match_however_the_system_stores_them(read, tmp_path):
    (tmp_path / "pie\u0300ce.vtu").touch()
    (run,) = read("file\npi\u00e8ce.vtu").runs
    assert (tmp_path / run.files[0]).is_file()


@pytest.mark.parametrize("name", ["time", "Time [s]", "time_s", "t (s)"])
def test_a_column_named_like_time_is_no_parameter_unless_declared(read, name):
    text = f"file,{name}\n1.vtu,0.5\n2.vtu,1.5"
    with pytest.raises(InputError, match="may be the time"):
        read(text)
    assert read(text, time=name).runs[0].times == (0.5, 1.5)
    assert read(text, parameters=[name]).names == (name,)
