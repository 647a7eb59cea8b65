import datetime as dt
import gzip

import numpy as np
import pandas as pd
import pytest

from synth.errors import InputError
from synth.sources.opening import open_source, read_table
from synth.spec.source import SourceOptions
from synth.storage.location import Location

CLEAN = "id,city,amount,day\n1,Köln,1.5,2024-01-31\n2,Graz,,2024-02-01\n3,Bern,20.25,2024-02-02\n"
EXPECTED = {
    "id": [1, 2, 3],
    "city": ["Köln", "Graz", "Bern"],
    "amount": [1.5, None, 20.25],
    "day": [dt.date(2024, 1, 31), dt.date(2024, 2, 1), dt.date(2024, 2, 2)],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Sales\nExported in 2024, by hand\n\n" + CLEAN,
    "title with commas": "Sales by city, day, and hand\n" + CLEAN,
    "spreadsheet title": "Sales;;;\n;;;\n" + GERMAN,
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", ", "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
}


def read(folder, content, **csv):
    file = folder / "t.csv"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(file, SourceOptions.parse({"csv": csv})).to_pydict()


ORDERS = [f"{100 + n},{['Köln', 'Graz'][n % 2]},Thé {n % 3},{n}.5 €" for n in range(30)]
NAMES = "id,city,item,amount"


def orders(at=0, extra=(), end="\n"):
    return end.join([NAMES, *ORDERS[:at], *extra, *ORDERS[at:], ""])


@pytest.mark.parametrize(
    ("at", "line"),
    [
        (0, ",,,EUR"),
        (0, "---,---,---,---"),
        (10, NAMES),
        (10, "\ufeff" + NAMES),
        (10, "Subtotal,,,50 €"),
        (10, ",Köln,Total,50"),
        (10, "# checked up to here"),
        (30, "Total,,,450"),
        (30, ",Grand total,,450"),
        (30, ",,,450.0 €"),
        (30, "(30 rows affected)"),
        (30, ",Source: the shop,,"),
        (30, "Exported on,2024-01-05,,"),
    ],
)
def test_a_line_that_is_no_record_is_skipped_and_its_number_logged(tmp_path, caplog, at, line):
    assert read(tmp_path, orders(at, [line])) == read(tmp_path, orders())
    assert [one.message.rpartition(": ")[2] for one in caplog.records] == [f"{at + 2}."]


@pytest.mark.parametrize("at", [0, 10, 30])
@pytest.mark.parametrize(
    "line", ["7,,,", "7,Köln", ",Köln,Thé 1,", "7,Graz,Total,5 €", "7,Bern,,unknown", "N/A,,x,N/A"]
)
def test_a_record_with_gaps_or_odd_cells_is_kept(tmp_path, at, line):
    assert len(read(tmp_path, orders(at, [line]))["id"]) == 31


@pytest.mark.parametrize("infer_types", [True, False])
@pytest.mark.parametrize("first", range(3))
def test_no_record_of_a_clean_file_is_lost_to_its_gaps_or_its_words(tmp_path, first, infer_types):
    rng, tests = np.random.default_rng(first), ["Total protein", "White cell count", "mean", "Iron"]
    columns = {
        "patient": [f"P{n}" for n in range(200)],
        "test": rng.choice(tests, 200),
        "result": rng.integers(9, size=200),
    }
    frame = pd.DataFrame(columns).astype(str).iloc[:, np.roll(range(3), -first)]
    frame = frame.assign(unit="mg", ward="east")
    frame.iloc[:, 1:] = frame.iloc[:, 1:].mask(rng.random((200, 4)) < 0.2)
    frame.iloc[[0, -1], 1:] = None
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert len(read_table(tmp_path / "t.csv", infer_types=infer_types)) == 200


def test_without_inferring_a_line_is_judged_alone(tmp_path):
    (tmp_path / "t.csv").write_text(orders(30, [NAMES, "Total,,,450", "x,y,z,words"]))
    assert read_table(tmp_path / "t.csv", infer_types=False)["id"][-2:].to_pylist() == ["129", "x"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_usual_encodings_need_no_setting(tmp_path, encoding):
    mixed = orders(end="\r\n").replace("\r\n", "\n", 9).replace("\r\n", "\r", 9)
    assert read(tmp_path, mixed.encode(encoding)) == read(tmp_path, orders())


def test_a_backslash_may_escape_a_quote(tmp_path):
    lines = [r'1,Bern,"27\" screen, black",5 €', r'2,Bern,"C:\temp \"a\"",5 €']
    items = read(tmp_path, orders(0, lines))["item"]
    assert items[:2] == ['27" screen, black', r'C:\temp "a"']


@pytest.mark.parametrize("names", [["2022", "2023"], ["2023-01-31", "2023-02-28"]])
def test_periods_may_name_columns(tmp_path, names):
    table = read(tmp_path, f"city,{','.join(names)}\nGraz,1,2.5\nBern,3,4\n")
    assert list(table) == ["city", *names]


def test_every_cell_may_have_a_decimal_comma(tmp_path):
    assert read(tmp_path, "lat;lon\n1,5;2,5\n3,5;4,5\n") == {"lat": [1.5, 3.5], "lon": [2.5, 4.5]}


@pytest.mark.parametrize("way", SAVED_AS)
def test_each_way_of_saving_gives_the_same_table(tmp_path, way):
    assert read(tmp_path, SAVED_AS[way]) == EXPECTED


def test_the_last_row_can_decide_a_type(tmp_path):
    rows = "".join(f"{10000 + n % 50},{n}\n" for n in range(70_000))
    table = read(tmp_path, f"zip,n\n{rows}00501,0.5\n")
    assert (table["zip"][0], table["zip"][-1], table["n"][-1]) == ("10000", "00501", 0.5)


def test_any_text_comes_back_as_it_was_written(tmp_path):
    rng, letters = np.random.default_rng(0), list("ab,;\t\"'\\#|\né")
    cells = [[f"x{''.join(rng.choice(letters, 6))}x" for _ in range(3)] for _ in range(200)]
    frame = pd.DataFrame(cells, columns=["a", "A", 'say "b", %'])
    assert read(tmp_path, frame.to_csv(index=False)) == frame.to_dict("list")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "two columns 'a'"),
        ("MARKER,17\nx,18\n", "no row of column names"),
        ("MARKER,female\nx,male\ny,female\n", "no row of column names"),
        ("Report, MARKER\ncity,sum\nGraz,1\nBern,2\n", "two rows that read like column names"),
        ("a,b,\nMARKER,N/A,x\nAnn,1,y\nBob,2,z\n", "column 3, which has no name"),
        ("a,b\n1,2\n3,MARKER,5\n", "column 3, which has no name"),
        ("a,b\n" + "1,2\n" * 30_000 + "3,MARKER,5\n", "line 30002"),
        ("a,b\n" + 'MARKER,"1\n2"\n3,"4\n5,6\n', "line 4"),
        (("a,b\n" + "MARKER,Привет из Москвы и Казани\n" * 9).encode("cp1251"), "csv.encoding"),
        ("MARKER,2019,2020\nAnn,2001,2005\nBob,1999,2024\n", "Line 1 of"),
    ],
    ids=range(12),
)
def test_a_file_that_cannot_be_read_safely_is_refused_without_a_cell(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(tmp_path, content)
    assert "MARKER" not in str(error.value)


def test_the_spec_settles_what_is_ambiguous(tmp_path):
    assert read(tmp_path, CLEAN.encode("mac-roman"), encoding="mac-roman") == EXPECTED
    assert read(tmp_path, "town,2020\nGraz,7\n", skip_lines=0) == {"town": ["Graz"], "2020": [7]}
    assert read(tmp_path, "a,b,c,d\n" + CLEAN, skip_lines=1) == EXPECTED
    assert read(tmp_path, "price\n1,5\n2,25\n", separator=";") == {"price": [1.5, 2.25]}


def test_a_folder_is_one_table_whatever_each_file_looks_like(storage):
    folder = Location(storage) / "it's a[1]::*"
    (folder / "zip=00501/1.csv").write(CLEAN)
    with (folder / "zip=10001/2.TSV.gz").writer() as file:
        file.write(gzip.compress(SAVED_AS["tabs"].encode()))
    source = open_source(folder)
    assert source.read(["zip", "id"]).to_pydict() == {
        "zip": ["00501"] * 3 + ["10001"] * 3,
        "id": [1, 2, 3] * 2,
    }
    (folder / "people.csv").write("name,age\nx,1\n")
    with pytest.raises(InputError, match=r"different tables: people\.csv and zip=\*/1\.csv"):
        open_source(folder)


def test_without_inference_every_column_is_text(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    assert open_source(tmp_path / "t.csv", infer_types=False).read()["id"][0].as_py() == "1"


@pytest.mark.parametrize("kind", [kind for kind in SAVED_AS if "title" not in kind])
def test_the_line_of_names_alone_gives_the_layout(tmp_path, kind):
    (tmp_path / "t.csv").write_bytes(SAVED_AS[kind].encode())
    table = read_table(tmp_path / "t.csv", infer_types=False)
    assert (table.column_names, table["city"].to_pylist()) == (list(EXPECTED), EXPECTED["city"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_without_inferring_a_title_must_be_declared(tmp_path, encoding):
    file = tmp_path / "t.csv.gz"
    file.write_bytes(gzip.compress(f"Sales;;;\n{GERMAN}".encode(encoding)))
    with pytest.raises(InputError, match=r"csv\.skip_lines"):
        read_table(file, SourceOptions(csv={"encoding": encoding}), infer_types=False)
    told = SourceOptions(csv={"encoding": encoding, "skip_lines": 1})
    assert read_table(file, told, infer_types=False)["city"].to_pylist() == EXPECTED["city"]


def test_without_inferring_no_row_changes_the_separator(tmp_path):
    (tmp_path / "t.csv").write_text("city,note\na;b;c;d,x\nGraz,y\n")
    assert read_table(tmp_path / "t.csv", infer_types=False).column_names == ["city", "note"]


def test_without_inferring_a_comma_in_a_name_is_not_taken_for_the_separator(tmp_path):
    file, names = tmp_path / "t.csv", ["weight, kg", "height, cm"]
    file.write_text("weight, kg\theight, cm\n70\t180\n")
    assert read_table(file, infer_types=False).column_names == names
    file.write_text("weight, kg;height, cm\n70;180\n")
    with pytest.raises(InputError, match=r"both ',' and ';'.*csv\.separator"):
        read_table(file, infer_types=False)
    told = SourceOptions(csv={"separator": ";"})
    assert read_table(file, told, infer_types=False).column_names == names


def test_without_inferring_a_bare_title_is_refused_with_its_remedy(tmp_path):
    (tmp_path / "t.csv").write_text(f"Sales\n{CLEAN}")
    with pytest.raises(InputError, match=r"csv\.skip_lines"):
        read_table(tmp_path / "t.csv", infer_types=False)


def test_without_inferring_no_file_adds_a_column(tmp_path):
    (tmp_path / "1.csv").write_text("city,n\nGraz,1\n")
    (tmp_path / "2.csv").write_text("city,n,rare\nBern,2,x\n")
    with pytest.raises(InputError, match="differ in their columns"):
        read_table(tmp_path, infer_types=False)
