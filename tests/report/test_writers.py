import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundbearing import MicArray
from soundbearing.report.writers import choose_format, make_writer
from soundbearing.results import Detection, Source, Step

RING = MicArray.load("circle:4:0.05")


def steps(heard, step_s=0.1):
    """Steps from, for each, a list of (track, azimuth, elevation)."""
    times = (np.arange(len(heard)) + 0.5) * step_s
    return [
        Step(time_s, [Detection(time_s, *row, 0.8, -30.0) for row in rows], np.zeros(1), np.zeros(4))
        for time_s, rows in zip(times, heard, strict=True)
    ]


def written(format, heard, *, step_s=0.1, duration_s=None, sources=(), **options):
    file = io.StringIO()
    writer = make_writer(format, file, array=RING, step_s=step_s, sample_rate=16_000, **options)
    for step in steps(heard, step_s):
        writer.write(step)
    writer.finish(sources, duration_s)
    return file.getvalue()


def odas_objects(text):
    """Split as ODAS's viewer does."""
    return [json.loads("{" + part + "}") for part in text.strip()[1:-1].split("}\n{")]


# Track 1 straddles north with a brief gap; track 2 sounds twice, a second apart.
SCENE = [[(1, 358, 10)], [], [(1, 2, 20), (2, 90, 0)], *[[]] * 10, [(2, 100, 0)]]
EVENTS = [(0.0, 0.3, "track 1 azimuth 0 elevation 15"), (0.2, 0.3, "track 2 azimuth 90 elevation 0")]
EVENTS += [(1.3, 1.37, "track 2 azimuth 100 elevation 0")]


def test_csv_leaves_an_unobservable_angle_empty_and_azimuth_below_360():
    assert written("csv", [[(1, 359.999, None)]]).splitlines()[1] == "0.05,1,0.0,,0.8,-30.0"


def test_jsonl_has_wall_time_when_the_start_is_known():
    row = json.loads(written("jsonl", [[(1, 10, None)]], started_at=86_400))
    assert row["wall_time"] == "1970-01-02T00:00:00.050+00:00"
    assert row["elevation_deg"] is None


def test_json_lists_sources():
    whole = json.loads(written("json", SCENE, sources=[Source(10, 20, 0.5, 0.0, 0.3, (1, 4))]))
    assert whole["duration_s"] == 1.4
    assert list(whole["sources"][0].items()) == [
        *{"azimuth_deg": 10, "elevation_deg": 20, "confidence": 0.5}.items(),
        *{"start_s": 0, "end_s": 0.3, "tracks": [1, 4]}.items(),
    ]


def test_odas_layout_vectors_and_silent_tracks():
    text = written("odas", [[(7, 90, 30)], *[[]] * 12])
    assert text.splitlines()[:4] == [
        "{",
        '    "timeStamp": 1,',
        '    "src": [',
        '        { "id": 7, "tag": "dynamic", "x": 0.000, "y": 0.866, "z": 0.500, "activity": 0.800 },',
    ]
    objects = odas_objects(text)
    assert [entry["timeStamp"] for entry in objects] == list(range(1, 14))
    assert (objects[1]["src"][0]["id"], objects[1]["src"][0]["activity"]) == (7, 0)
    assert objects[-1]["src"] == [{"id": 0, "tag": "", "x": 0, "y": 0, "z": 0, "activity": 0}] * 4


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sets(st.integers(1, 9), max_size=6), min_size=1, max_size=20))
def test_odas_lists_each_sounding_track_once_and_keeps_its_slot(tracks):
    objects = odas_objects(written("odas", [[(track, 0, 0) for track in now] for now in tracks]))
    before = {}
    for now, entry in zip(tracks, objects, strict=True):
        slots = {source["id"]: slot for slot, source in enumerate(entry["src"]) if source["activity"]}
        assert sorted(source["id"] for source in entry["src"] if source["activity"]) == sorted(now)
        assert all(before.get(track, slot) == slot for track, slot in slots.items())
        before = slots


@pytest.mark.parametrize("step_s", [0.02, 0.04, 0.1, 0.25, 1.0])
def test_dcase_has_a_row_every_100_ms_whatever_the_step(step_s):
    rows = written("dcase", [[(3, 270, -10.4)]] * round(2 / step_s), step_s=step_s).splitlines()
    assert rows == [f"{frame},0,3,-90,-10" for frame in range(20)]


def test_audacity_labels_load_in_crowsetta(tmp_path):
    from crowsetta.formats.bbox import AudBBox
    from crowsetta.formats.seq import AudSeq

    path = tmp_path / "labels.txt"
    path.write_text(written("audacity", SCENE, duration_s=1.37))
    labels = AudSeq.from_file(path)
    assert list(zip(labels.start_times, labels.end_times, labels.labels, strict=True)) == EVENTS

    path.write_text(written("audacity", SCENE, duration_s=1.37, band=(500, 4000)))
    boxes = AudBBox.from_file(path).to_bbox()
    assert [(box.onset, box.offset, box.label) for box in boxes] == EVENTS
    assert {(box.low_freq, box.high_freq) for box in boxes} == {(500, 4000)}


def test_raven_tables_load_in_crowsetta_and_run_on_across_files(tmp_path):
    from crowsetta.formats.bbox import Raven

    path = tmp_path / "selections.txt"
    path.write_text(written("raven", SCENE, duration_s=1.37))
    boxes = Raven.from_file(path).to_bbox()
    assert [(box.onset, box.offset, box.label) for box in boxes] == EVENTS
    assert {(box.low_freq, box.high_freq) for box in boxes} == {(0, 8000)}

    with path.open("w") as file:
        writer = make_writer("raven", file, array=RING, several=True)
        for name in ("a.wav", "b\tc.wav"):
            writer.begin(name, 16_000)
            writer.write(steps([[], [(1, 10, 0)]])[1])
            writer.finish([], 60.0)
    table = Raven.from_file(path).df
    assert list(table["begin_time_s"]) == [0.1, 60.1]
    assert list(table["File Offset (s)"]) == [0.1, 0.1]
    assert table["Begin Path"][1].endswith("b\tc.wav")


@pytest.mark.parametrize("format", ["csv", "jsonl", "odas", "dcase", "audacity", "raven"])
def test_rows_go_out_before_the_recording_ends(format):
    file = io.StringIO()
    writer = make_writer(format, file, array=RING, sample_rate=16_000)
    for step in steps(SCENE[:-1]):
        writer.write(step)
    assert file.getvalue() == written(format, SCENE[:-1])


@pytest.mark.parametrize(
    ("name", "format"),
    [
        (None, "table"),
        ("a.txt", "table"),
        ("a.JSON", "json"),
        ("a.dcase.csv", "dcase"),
        ("a.labels.txt", "audacity"),
    ],
)
def test_the_name_chooses_the_format(name, format):
    assert choose_format(None, name) == format
    assert choose_format("jsonl", name) == "jsonl"
