import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundbearing import InputError
from soundbearing.tables import read_table

COLUMNS = ["file", "azimuth_deg"]


def read(folder, text, **options):
    (folder / "labels.csv").write_bytes(text.encode())
    table = read_table(folder / "labels.csv", COLUMNS, **options)
    return [(table.text(row, "file"), table.number(row, "azimuth_deg")) for row in table.rows]


@pytest.mark.parametrize(
    "text",
    [
        "file,azimuth_deg\na.wav,12.5\nb.wav,",
        "\ufeffsep=;\r\nFile;Azimuth (deg);;\r\n;;\r\na.wav;12,5;;\r\nb.wav;N/A\r\n",
        'Takes, "hall\n\nAzimuth \u00b0\t FILE \n12.5\u00b0\ta.wav\n\tb.wav',
        '"file","azimuth_deg","note"\n"a.wav", "12,5","two\nlines"\nb.wav,,5" woofer',
        "file;azimuth_deg\n;deg\na.wav;12,5 deg\nb.wav\nTotal;12,5",
        "# file azimuth_deg\na.wav   1.25e1\n# c.wav 3\nb.wav -",
        "file,azimuth_deg\na.wav,12.5\nfile,azimuth_deg\nb.wav,",
    ],
)
def test_every_spelling_gives_the_same_rows(tmp_path, text):
    assert read(tmp_path, text) == [("a.wav", 12.5), ("b.wav", None)]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234", 1234), ("1,234", 1.234), ("\u22123", -3)],
)
def test_numbers_as_locales_write_them(tmp_path, cell, value):
    assert read(tmp_path, f"file;azimuth_deg\na;{cell}") == [("a", value)]


def test_a_file_whose_name_starts_with_a_hash_is_no_comment(tmp_path):
    (tmp_path / "#1.wav").touch()
    assert read(tmp_path, "file,azimuth_deg\n#1.wav,1\n#2.wav,2\nc.wav,3") == [("#1.wav", 1), ("c.wav", 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav,30", "no header row"),
        ("title\n\nfile,azimuth_deg\n\na.wav,left", "line 5: azimuth_deg is 'left'"),
        ("file,azimuth_deg\na.wav,12,5", "line 2: 3 cells"),
        ("file,azimuth_deg\na.wav,1e999", "not a number"),
    ],
)
def test_a_fault_names_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_an_oversized_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, "file,azimuth_deg\n" + "a,1\n" * 100, max_bytes=100)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(",;\t "), st.text('a1.,;"#\n\r\t e-\0\u00b2', max_size=30))
def test_any_text_gives_rows_or_an_input_error(tmp_path_factory, delimiter, body):
    with contextlib.suppress(InputError):
        rows = read(tmp_path_factory.getbasetemp(), f"{delimiter.join(COLUMNS)}\n{body}")
        assert all(value is None or abs(value) < float("inf") for _, value in rows)
