import json
import os
from pathlib import Path

import pytest
from recordings import QUICK, RING, save

from soundbearing import InputWarning
from soundbearing.archives.batch import locate_archive
from soundbearing.archives.journal import JOURNAL_NAME
from soundbearing.cli.main import run

TRUTH = {"a.wav": 40, "a.flac": 100, "day2/a.wav": 200}


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, azimuth in TRUTH.items():
        save(Path("in", name), azimuth, 0.5)


def results():
    found = {str(path)[4:-5]: json.loads(path.read_text()) for path in Path("out").rglob("*.json")}
    return {name: whole["sources"][0]["azimuth_deg"] for name, whole in found.items()}


def redone(folder="in", **options):
    summary = locate_archive(folder, RING, "out", method="srp-phat", **options)
    assert not summary.failed
    return {path.relative_to(folder).as_posix() for path in summary.done}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_corrupt_file_is_named_and_the_rest_completes(jobs, capsys):
    Path("in/bad.wav").write_bytes(b"RIFF and then nonsense")
    Path("in/a.wav").write_bytes(Path("in/a.wav").read_bytes()[:-1200])
    assert run(["locate", "in", *QUICK, "-o", "out", "--jobs", jobs]) == 2
    assert results() == pytest.approx(TRUTH, abs=3)
    err = capsys.readouterr().err
    assert "Cannot read in/bad.wav" in err
    assert "Warning: in/a.wav" in err
    assert "3 recordings done, 1 failed" in err

    save(Path("in/bad.wav"), 300, 0.5)
    assert run(["locate", "in", *QUICK, "-o", "out", "--jobs", jobs]) == 0
    assert "1 recording done, 3 finished earlier" in capsys.readouterr().err


@pytest.mark.parametrize("format", ["csv", "json", "raven"])
def test_a_joint_output_is_the_same_from_two_jobs(format, capsys):
    outputs = []
    for jobs in (1, 2):
        assert run(["locate", "in", *QUICK, "-f", format, "--jobs", jobs]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
    assert all(f"in/{name}" in outputs[0] for name in TRUTH)


def test_a_rerun_skips_what_is_finished_and_only_that():
    assert redone() == set(TRUTH)
    assert redone() == set()

    earlier = Path("in/a.wav").stat()
    save(Path("in/a.wav"), 300, 0.5)  # the same size, and older than its result
    os.utime("in/a.wav", ns=(earlier.st_atime_ns, earlier.st_mtime_ns - 10**10))
    Path("out/a.flac.json").unlink()
    assert redone() == {"a.wav", "a.flac"}
    assert results() == pytest.approx(TRUTH | {"a.wav": 300}, abs=3)

    os.truncate("out/a.flac.json", 30)
    assert redone() == {"a.flac"}
    assert redone(band=(500, 3000)) == set(TRUTH)
    assert redone(band=(500, 3000), format="csv") == set(TRUTH)
    assert not list(Path("out").rglob("*.bak"))


def test_a_moved_archive_is_still_finished():
    redone()
    Path("in").rename("moved")
    assert redone("moved") == set()


def test_a_journal_cut_short_costs_one_recording():
    redone()
    journal = Path("out", JOURNAL_NAME)
    os.truncate(journal, journal.stat().st_size - 20)
    assert redone() == {"day2/a.wav"}
    assert redone() == set()


def test_a_result_that_someone_edited_is_kept():
    redone(format="audacity")
    Path("out/a.wav.labels.txt").write_text("0.0\t0.5\twren\n")
    with pytest.warns(InputWarning, match="kept as"):
        assert redone(format="audacity") == {"a.wav"}
    assert [path.read_text() for path in Path("out").glob("*.bak")] == ["0.0\t0.5\twren\n"]


def test_another_folders_recording_of_the_same_name_replaces_no_result():
    redone()
    summary = locate_archive("in/day2", RING, "out", method="srp-phat")
    assert "another output folder" in summary.failed[Path("in/day2/a.wav")]
    assert results() == pytest.approx(TRUTH, abs=3)


def test_bad_settings_are_refused_once_before_any_work(capsys):
    assert run(["locate", "in", "--array", RING, "--method", "musik", "-o", "out"]) == 2
    assert capsys.readouterr().err.count("musik") == 1
    assert not Path("out").exists()
