import contextlib
import json
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from soundbearing import InputError, InputWarning, MicArray

TRIANGLE = [[0.03, 0.01, 0], [-0.02, 0.025, 0], [0, -0.04, 0]]
CSV = "x,y,z\n0.03,0.01,0\n-0.02,0.025,0\n0,-0.04,0\n"
JSON = json.dumps({"positions": TRIANGLE, "channels": [0, 1, 2], "facing": [0, 0, 1], "unit": "m"})
ODAS = """# a comment
raw: { fS = 16000; nChannels = 6; interface: { type = "soundcard"; } }
mapping: { map: (2, 5, 3); }
general: {
    samplerate: { mu = 16000; };
    mics = (
        { mu = ( +0.030, +0.010, +0.000 ); direction = ( +0.000, +0.000, +1.000 ); },
        { mu = ( -0.020, +0.025, +0.000 ); direction = ( +0.000, +0.000, +1.000 ); },
        { mu = ( +0.000, -0.040, +0.000 ); direction = ( +0.000, +0.000, +1.000 ); }
    );
};
"""
ACOULAR = """<?xml version="1.1" encoding="utf-8"?><MicArray name="three"><!-- a comment -->
<pos Name="Point 3" x="\t0.03" y="0.01\t" z="0"/><pos Name="Point 1" x="-0.02" y="0.025" z="0"/>
<pos Name="Point 2" x="0" y="-0.04" z="0"/></MicArray>"""
HARK = """<hark_xml version="1.3"><positions type="microphone" coordinate="cartesian">
<position x="0" y="-0.04" z="0" id="2" path=""/><position x="0.03" y="0.01" z="0" id="0" path=""/>
<position x="-0.02" y="0.025" z="0" id="1" path=""/></positions></hark_xml>"""


def load(folder, name, text, **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return MicArray.load(folder / name, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CSV),
        ("A.CSV", "\ufeff" + CSV.upper().replace("\n", "\r\n")),
        ("a.csv", CSV.replace("\n", "\r")),
        ("a.csv", "sep=;\n" + CSV.replace(",", ";").replace(".", ",")),
        (
            "a.csv",
            "Array;2024\n;;\n" + CSV.replace(",", ";").replace("\n", ";;\n;;\n") + "measured by ruler\n",
        ),
        ("a.csv", 'x,y\n"0,03","0,01"\n"\u22120,02","0,025"\n0,"-0,04"'),
        ("a.csv", "Z,Y,X\n0,0.01,0.03\n0,0.025,-0.02\n0,-0.04,0"),
        ("a.csv", "name,X (mm),Y (mm),gain\nleft,30,10,1\nback,-20,25,1\nright,0,-40,1"),
        ("a.csv", "Mic;x in cm;y in cm\nM2;-2;2,5\nM3;0;-4\nM1;3;1"),
        ("a.csv", "name,x,y\n,[mm],[mm]\na,30,10\nb,-20,25\nc,0,-40\nTotal,10,-5"),
        ("a.csv", ",x,y\n0,0.03,0.01\n1,-0.02,0.025\n2,0,-0.04"),
        ("a.csv", "channel,x,y\n3,0,-0.04\n1,0.03,0.01\n2,-0.02,0.025"),
        ("a.csv", "1,0.03,0.01\n2,-0.02,0.025\n3,0,-0.04"),
        ("a.csv", "0,0.03,0.01,0\n1,-0.02,0.025,0\n2,0,-0.04,0"),
        ("a.csv", ",,front,0.03,0.01\n,,left,-0.02,0.025\n,,right,0,-0.04"),
        ("a.csv", "# x y z in metres\n0.03, 0.01, 0\n# 0.5, 0.5, 0\n-0.02, 0.025, 0\n0, -0.04, 0"),
        ("a.tsv", "0,03\t0,01\n-0,02\t0,025\n0\t-0,04"),
        ("a.txt", "My 3 microphones\n  0,03   0,01\n -0,02   0,025\n  0\t-0,04"),
        ("a.txt", "# x [m] y [m] z [m]\n3e-2 1.0E-02 0\n-.02 +.025 0\n0. -0.04 0"),
        ("a.json", JSON),
        ("a.json", "\ufeff" + json.dumps(TRIANGLE)),
        (
            "a.json",
            '{"Positions": [[3, 1], [-2, 2.5], [0, -4]], "Unit": "CM", "comment": "ruler", "facing": null}',
        ),
        ("a.json", json.dumps({"positions": [dict(zip("xyz", row, strict=True)) for row in TRIANGLE]})),
        ("a.cfg", ODAS),
        ("a.cfg", ODAS.upper()),
        ("a.xml", ACOULAR),
        ("a.xml", HARK),
    ],
)
def test_every_spelling_gives_the_same_positions(tmp_path, name, text):
    assert_allclose(load(tmp_path, name, text).positions, TRIANGLE, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "no coordinates"),
        ("a.csv", CSV.replace("0.025", "0.O25"), "line 3: y is '0.O25'"),
        ("a.csv", CSV.replace("-0.02", "#DIV/0!"), "line 3: x is '#DIV/0!'"),
        ("a.csv", CSV.replace("0.025", ""), "line 3: y is missing"),
        ("a.csv", CSV.replace(".", ","), "semicolons"),
        ("a.csv", "0,03,0,01\n0,02,0,025\n0,01,0,04", "semicolons"),
        ("a.csv", "1,3,1\n2,-2,2.5\n3,0,-4", "could be x or the microphone's number"),
        ("a.csv", "radius,angle\n0.05,0\n0.05,2", "needs x, y"),
        ("a.csv", "x,y,height\n0,0,0\n0.1,0,0.1", "third axis"),
        ("a.csv", "x (mm),y (cm)\n0,0\n30,4", "mixes the units"),
        ("a.csv", "x,y,x\n0,0,1\n0.1,0,2", "two columns named x"),
        ("a.csv", "x;y\n1.200;0,5\n0;0", "decimal or thousands"),
        ("a.csv", 'x,y,name\n0,0,"a\n0.1,0,b\n0,0.1,c', "unclosed quote"),
        ("a.csv", "x,y\n30,10\n-20,25", "--unit"),
        ("a.csv", CSV.encode("utf-16"), "UTF-8"),
        ("a.txt", "mic name x y z\na 0 0 0\nb 0.1 0 0", "4 cells stand under 5"),
        ("a.json", JSON[:-1], "line 1"),
        ("a.json", JSON.replace("channels", "chanels"), "Did you mean 'channels'"),
        ("a.json", JSON.replace('"unit": "m"', '"facing": [0, 0, -1]'), "given twice"),
        ("a.json", JSON.replace('"unit": "m"', '"version": 2'), "Upgrade"),
        ("a.json", JSON.replace("0.025", "null"), "position 1"),
        ("a.json", "[" * 100_000, "JSON"),
        ("a.json", " " * 500_001, "limit"),
        ("a.cfg", ODAS.replace("(2, 5, 3)", "(2, 5)"), "mapping.map"),
        ("a.cfg", ODAS.replace("mics", "microphones"), "general.mics"),
        ("a.cfg", ODAS.replace("};", "", 1), "ODAS"),
        ("a.cfg", '@include "a.cfg"\n', "@include"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "1">]><MicArray><pos x="&e;" y="0"/></MicArray>', "entities"),
        ("a.xml", "<Calib><pos factor='1'/></Calib>", "MicArray"),
        ("a.xml", HARK.replace('"microphone"', '"TSP"'), "list of sources"),
        ("a.xml", HARK.replace("cartesian", "polar"), "cartesian"),
        ("a.xml", HARK.replace('id="2"', 'id="1"'), "id '2'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, name, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json"):
        MicArray.load(tmp_path / "absent.json")


def test_an_unused_json_key_is_mentioned(tmp_path):
    with pytest.warns(InputWarning, match="sample_rate"):
        load(tmp_path, "a.json", json.dumps({"positions": TRIANGLE, "sample_rate": 16000}))


def test_a_channel_column_that_skips_channels_selects_them(tmp_path):
    assert load(tmp_path, "a.csv", "ch,x,y\n4,0,0\n2,0.1,0").channels == (4, 2)


def test_whole_steps_along_x_are_not_taken_for_an_index(tmp_path):
    assert_allclose(
        load(tmp_path, "a.csv", "0,0,0\n1,0,0\n2,0,0", unit="cm").positions[:, 0], [0, 0.01, 0.02]
    )


def test_odas_channels_count_from_one_and_zero_maps_nothing(tmp_path):
    assert load(tmp_path, "a.cfg", ODAS).channels_in(6) == [1, 4, 2]
    pair = load(tmp_path, "a.cfg", ODAS.replace("(2, 5, 3)", "(2, 0, 3)"))
    assert pair.channels == (1, 2)
    assert_allclose(pair.positions, [TRIANGLE[0], TRIANGLE[2]])


def test_odas_microphones_that_point_down_face_down(tmp_path):
    assert_allclose(load(tmp_path, "a.cfg", ODAS.replace("+1.000", "-1.000")).view.facing, [0, 0, -1])


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 2**32),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (" ", "."), (" ", ",")]),
    st.booleans(),
    st.booleans(),
)
def test_any_table_reads_back_as_written(tmp_path_factory, seed, marks, header, index):
    rng = np.random.default_rng(seed)
    positions = rng.uniform(-0.2, 0.2, (rng.integers(4, 12), 3)).round(5)
    rows = [
        [str(row + 1)] * index + [str(value).replace(".", marks[1]) for value in point]
        for row, point in enumerate(positions)
    ]
    text = "\n".join(map(marks[0].join, [["mic"] * index + list("xyz")] * header + rows))
    assert_allclose(load(tmp_path_factory.getbasetemp(), "table.csv", text).positions, positions)


SPLICES = [
    "",
    "-",
    "1e999",
    "nan",
    "null",
    "[]",
    "{}",
    "()",
    '"',
    "\n",
    ",",
    ";",
    "#",
    "<",
    "0",
    "9" * 5000,
    "\u00b2",
    '"a"',
    "true",
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CSV),
        ("a.txt", CSV[6:].replace(",", " ")),
        ("a.json", JSON),
        ("a.cfg", ODAS),
        ("a.xml", ACOULAR),
        ("a.xml", HARK),
    ],
    ids=["csv", "text", "json", "odas", "acoular", "hark"],
)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 8), st.sampled_from(SPLICES) | st.text(max_size=3)),
        min_size=1,
        max_size=3,
    )
)
def test_broken_files_give_an_array_or_an_input_error(tmp_path_factory, name, text, edits):
    for place, length, splice in edits:
        start = int(place * len(text))
        text = text[:start] + splice + text[start + length :]
    with contextlib.suppress(InputError), warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", InputWarning)
        assert np.isfinite(load(tmp_path_factory.getbasetemp(), name, text).positions).all()
