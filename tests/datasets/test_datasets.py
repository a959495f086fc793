import contextlib
import json
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundbearing import InputError, InputWarning
from soundbearing.datasets import Dataset, Label, group_sources, mean_direction, sounding, write_labels

CLEAN = (
    "file,azimuth_deg,elevation_deg,start_s,end_s\na.wav,350.5,10,0,1.5\nsub/b c.wav,90,,,\nquiet.wav,,,,\n"
)
EXPECTED = {"a.wav": (Label(350.5, 10, None, 0, 1.5),), "sub/b c.wav": (Label(90),), "quiet.wav": ()}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    (folder / "sub").mkdir()
    for name in EXPECTED:
        (folder / name).touch()
    (folder / "array.json").write_text(json.dumps({"positions": [[0, 0], [0.1, 0], [0, 0.1]]}))

    def with_labels(text):
        (folder / "labels.csv").write_bytes(text.encode())
        return Dataset.load(folder)

    return with_labels


def labels_of(dataset):
    return {example.name: example.labels for example in dataset}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Session 3,,,,\n\n" + CLEAN.replace("\nsub", "\n,,,,\nsub"),
        CLEAN.replace(
            "file,azimuth_deg,elevation_deg,start_s,end_s", "File name,Azimuth (°),EL,Start (s),End"
        ),
        CLEAN.replace("sub/", ".\\sub\\"),
        CLEAN.replace("350.5", "-9.5").replace("90,,,", "90,NA,n/a,-"),
        CLEAN + "a.wav,350.5,10,0,1.5\n",
        ",notes,file,end_s,start_s,elevation,azimuth\n"
        "0,x,a.wav,1.5,0,10,350.5\n1,,sub/b c.wav,,,,90\n2,,quiet.wav",
    ],
)
def test_labels_read_the_same_however_they_were_saved(load, text):
    assert labels_of(load(text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "gone.wav,10\n", "line 5: there is no file 'gone.wav'"),
        (CLEAN + "a.wav,north\n", "line 5: azimuth_deg is 'north'"),
        (CLEAN + "a.wav,10,100\n", "line 5: elevation_deg is 100"),
        (CLEAN + "a.wav,10,0,2,1\n", "line 5: end_s is 1"),
        (CLEAN + "a.wav,,20\n", "line 5: azimuth_deg is blank"),
        (CLEAN + "a.wav\n", "line 5: a blank azimuth_deg"),
        (CLEAN + ",45\n", "line 5: the file name is blank"),
        (CLEAN.replace("start_s", "start (ms)"), "start_ms"),
        (CLEAN.replace("azimuth_deg", "azimuth_rad"), "azimuth_deg"),
        ("file,azimuth_deg\n", "no rows"),
    ],
)
def test_bad_labels_are_refused_with_their_line(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_an_accented_name_is_found_in_either_spelling(load):
    (load(CLEAN).folder / "cafe\u0301.wav").touch()
    assert load("file,azimuth_deg\ncaf\u00e9.wav,5\n")[0].path.is_file()


def test_a_mistyped_column_is_pointed_out(load):
    with pytest.warns(InputWarning, match="Did you mean elevation_deg"):
        load(CLEAN.replace("elevation", "elevaton"))


def test_written_labels_read_back(load):
    dataset = load(
        "file,azimuth_deg,source,kind,snr_db,t60_s\na.wav,1.25,Ann,speech,-3,0.4\nquiet.wav,,,,inf,0.2\n"
    )
    write_labels(dataset.folder / "labels.csv", dataset)
    assert Dataset.load(dataset.folder).examples == dataset.examples
    assert [(example.snr_db, example.t60_s) for example in dataset] == [(-3, 0.4), (None, 0.2)]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(',;"\n\t\0\\/.-e019 é', max_size=8))
def test_broken_labels_give_only_input_errors(load, at, cut, insert):
    with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore", category=InputWarning):
        dataset = load(CLEAN[:at] + insert + CLEAN[at + cut :])
        assert all(0 <= label.azimuth_deg < 360 for example in dataset for label in example.labels)


def stretch(azimuth, start, end, source=None):
    return Label(azimuth, start_s=start, end_s=end, source=source)


@pytest.mark.parametrize(
    ("labels", "azimuths"),
    [
        ([Label(10), Label(15)], [[10], [15]]),
        ([stretch(10, 0, 1), stretch(90, 1, 2), stretch(10, 3, 4)], [[10, 10], [90]]),
        ([stretch(5, 1, 2), stretch(355, 0, 1), stretch(20, 0, 1), stretch(25, 1, 2)], [[355, 5], [20, 25]]),
        ([stretch(10, 0, 1, "a"), stretch(200, 5, 6, "a"), stretch(10, 2, 3, "b")], [[10, 200], [10]]),
    ],
)
def test_stretches_are_grouped_into_sources(labels, azimuths):
    assert [[label.azimuth_deg for label in source] for source in group_sources(labels)] == azimuths


def test_mean_direction_weighs_stretches_by_length():
    assert mean_direction([stretch(0, 0, 3), stretch(90, 3, 7)]) == pytest.approx([0.6, 0.8, 0])


def test_sounding_names_the_label_that_holds_at_each_time():
    sources = [[stretch(0, 1, 2), stretch(5, 2, 3)], [Label(90)]]
    assert sounding(sources, np.array([0.5, 1.5, 2, 3])).tolist() == [[-1, 0], [0, 0], [1, 0], [-1, 0]]


def test_speech_is_told_from_other_kinds():
    assert all(Label(0, kind=kind).may_be_speech for kind in [None, "Speech.", "female_speech", "voice"])
    assert not any(Label(0, kind=kind).may_be_speech for kind in ["claps", "non-speech", "loudspeaker"])
