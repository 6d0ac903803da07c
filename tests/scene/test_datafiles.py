"""The model is told only what is certain of a file."""

import csv
import io
from pathlib import Path

import openpyxl
import pytest

from jazz_nb.scene import datafiles

DATA = {
    "a word above dates": "admin,correcthorse,never\nbob,batterystaple,2031-01-02\ncy,trombone,2031-02-03",
    "two words above numbers": "Ann Smith,Oslo,declined,withheld\nBob Jones,Lima,41,80\nCy Young,Rome,52,75",
    "patients": "Ann Smith,Oslo,HIV positive\nBob Jones,Lima,type 2 diabetes\nCy Young,Rome,stage 3 cancer",
    "logins": "admin,correcthorse\nbob,Xk29fjq8\ncy,Lm3zpp71",
    "logins in small letters": "admin,correcthorse\nBob,Tiger\nCy,Falcon",
    "logins with numeric passwords": "admin,correcthorse\nbob,123456\ncy,9911",
    "a password that is the word": "admin,password\nbob,falcon\ncy,tiger",
    "a rare category first": "Ann,HIV\n" + "Bob,flu\nCy,cold\n" * 10,
    "a first age that is unknown": "Ann,unknown,HIV\nBob,34,flu\nCy,51,cold",
    "a first age that is a word": "Ann Smith,declined,HIV\nBob Jones,34,flu\nCy Young,51,cold",
    "identifiers": "P001,declined,HIV\nP002,34,flu\nP003,51,cold",
    "numbers": "Ann,34,HIV\nBob,35,flu",
    "years that are values": "Ann,2000,2005,2010\nBob,1990,1994,2001",
    "values that could be names": "Ann,customer,email\nBob,supplier,phone",
    "places": "Kansas City,Ohio State\nOslo,Uppsala",
    "a title and no header": "Ward of Ann Smith,,\nAnn,Oslo,HIV\nBob,Lima,flu",
    "a title as wide as the table": "Ann Smith,HIV clinic\nvisit,dose\n1,2.5\n2,3.5",
    "one row": "Ann,Oslo,HIV",
    "one column": "Ann Smith\nBob Jones",
}
HEADED = {
    "usual names": "Name,City,Diagnosis\nAnn Smith,Oslo,HIV positive\nBob Jones,Lima,flu",
    "logins": "username,password\nadmin,correcthorse\nbob,Xk29fjq8",
    "compound names": "First Name,lastName,ship_city,Remarks\nAnn,Smith,Oslo,late\nBob,Jones,Lima,early",
    "another language": "姓名,城市\n张三,北京\n李四,上海",
    "one column of values": "Gemeinde,Fläche\nAu,12\nBerg,7.5" + "\nBern,51.6" * 20,
    "a usual name beside values": "Full name,PIN\nAnn Smith,1234\nBob Jones,9911",
    "phrases above values": "Point of sale,Net sum,Tax paid\nOld town,1200,14\nNew town,n/a,15",
    "one column": "Full name\nAnn Smith\nBob Jones",
    "no rows": "id,name,email",
}
GERMAN = "Größe;Umsatz €\n12;5,5\n13;6,5\n"
IN_DOUBT = "encoding in doubt"


def described(content, name="d.csv"):
    Path(name).write_bytes(content)
    return datafiles.describe(Path(name))


@pytest.fixture(params=["text", "workbook"])
def describe(request):
    def as_workbook(text):
        book = openpyxl.Workbook()
        for row in csv.reader(io.StringIO(text)):
            book.active.append(row)
        book.save("d.xlsx")
        return datafiles.describe(Path("d.xlsx")).removeprefix("sheet 'Sheet': ")

    return as_workbook if request.param == "workbook" else lambda text: described(text.encode())


@pytest.mark.parametrize("text", DATA.values(), ids=DATA)
def test_a_first_row_of_data_is_not_taken_for_a_header(describe, text):
    assert describe(text).endswith(", no header recognized")


@pytest.mark.parametrize("text", HEADED.values(), ids=HEADED)
def test_a_header_that_can_be_told_is_named(describe, text):
    assert describe(text) == "columns " + ", ".join(map(repr, text.partition("\n")[0].split(",")))


def test_a_title_is_counted_and_not_quoted(describe):
    assert describe("Ward of Ann Smith,\n,\nname,city\nAnn,Oslo") == "2 rows above the header, columns 'name', 'city'"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("año,temp °C\n1,2\n", "cp1252"),
        ("Город,Цена\n1,3\n", "cp1251"),
        ("Město,Počet\nBrno,3\n", "cp1250"),
        ("城市,销售额\n北京,3\n", "gbk"),
        ("都市,売上\n東京,3\n", "cp932"),
        ("都市,売上\n東京,3\n", "iso2022_jp"),
    ],
)
def test_names_in_a_code_page_are_not_guessed(text, encoding):
    text = described(text.encode(encoding))
    assert text.startswith(IN_DOUBT) and "'" not in text


def test_plain_names_are_certain_in_any_code_page():
    assert described("city,km\nBrașov,3\n".encode("iso8859_16")) == f"{IN_DOUBT}, columns 'city', 'km'"


def test_a_padded_field_leaves_the_encoding_certain():
    assert described("Größe,city\n3,Oslo\0\n".encode()) == "columns 'Größe', 'city'"


def test_keys_in_a_code_page_are_not_guessed():
    assert "columns" not in described('{"año": 1}\n'.encode("cp1252"), "d.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_certain_even_where_the_sample_ends_within_a_character(monkeypatch, encoding):
    for size in range(200, 212, 4):
        monkeypatch.setattr(datafiles, "HEAD_BYTES", size)
        text = described((GERMAN + "14;€€€€€€€€€€€€€€€€€€€€€€€€€€€€€€€€7\n" * 20).encode(encoding))
        assert text.endswith("delimiter ';', columns 'Größe', 'Umsatz €'") and IN_DOUBT not in text


@pytest.mark.parametrize(
    ("request_", "names"),
    [
        ("请分析sales.csv的销售额。", ["sales.csv"]),
        ("比较销售.csv和sales.csv", ["销售.csv", "sales.csv"]),
        ("文件：sales.csv、（销售.csv）", ["sales.csv", "销售.csv"]),  # noqa: RUF001
        ("データsales.csvを見て", ["sales.csv"]),
        ("sales.csv를 요약해", ["sales.csv"]),
        ("ดูไฟล์sales.csvหน่อย", ["sales.csv"]),
        ("Read presales.csv, présales.csv, sales.csvx and sales.csv.bak", []),
    ],
)
def test_a_name_is_found_in_a_script_without_spaces(request_, names):
    Path("sales.csv").touch()
    Path("销售.csv").touch()
    assert datafiles.data_files(request_) == list(map(Path, names))
