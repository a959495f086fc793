import numpy as np
import pytest
from scenes import ring

from soundbearing import InputError, MicArray
from soundbearing.cli.main import run
from soundbearing.datasets import Dataset
from soundbearing.simulation.simulator import Simulator
from soundbearing.simulation.writing import simulate

QUICK = {"seconds": 0.3, "early_s": 0.02, "sources": (0, 2), "moving": 0.3}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("array", ["respeaker-usb-4", MicArray(ring(3), [4, 0, 2]), "circle:12:0.1"])
def test_a_written_dataset_holds_the_simulators_scenes(tmp_path, array):
    dataset = simulate(array, tmp_path / "new/set", 12, **QUICK)
    assert {len(example.sources) for example in dataset} >= {0, 2}
    for example, scene in zip(dataset, Simulator(array, **QUICK), strict=False):
        wanted = scene.samples[:, scene.array.channels_in(scene.samples.shape[1])]
        assert np.abs(example.read(dataset.array)[0] - wanted).max() < 2e-5
        assert (example.snr_db, example.t60_s) == (scene.snr_db, scene.t60_s)
        assert [label.span for label in example.labels] == [label.span for label in scene.labels]
        azimuths = [label.azimuth_deg for label in scene.labels]
        assert [label.azimuth_deg for label in example.labels] == pytest.approx(azimuths)


def test_workers_do_not_change_the_dataset(tmp_path):
    for jobs in (1, 2):
        simulate("circle:4:0.05", tmp_path / str(jobs), 5, jobs=jobs, bank=2, seconds=0.3, early_s=0.02)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_an_unfinished_run_never_looks_like_a_dataset(tmp_path):
    def interrupt(_):
        with pytest.raises(InputError, match=r"has no labels\.csv"):  # what a killed run would leave
            Dataset.load(tmp_path / "set")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate("circle:4:0.05", tmp_path / "set", 3, progress=interrupt, **QUICK)
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_is_left_whole(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        simulate("circle:4:0.05", tmp_path, 1)
    assert contents(tmp_path) == {"labels.csv": b"mine"}


@pytest.mark.parametrize(
    "flags",
    [
        "--t60 0.2 0.25 --snr -9 -5 --sources 2 2 --room 6 5 3",
        "--t60 0.2:0.25 --snr=-9:-5 --sources 2 --room 6x5x3",
        "--t60 0.2-0.25 --snr -9--5 --sources 2-2 --room 6,5,3",
    ],
)
def test_command_takes_ranges_as_people_type_them(tmp_path, flags):
    assert (
        run(["simulate", "-a", "line:4:0.05", "-o", tmp_path, *flags.split(), "-n", 3, "--seconds", 0.1]) == 0
    )
    settings = {"t60": (0.2, 0.25), "snr": (-9, -5), "sources": 2, "room": (6, 5, 3), "seconds": 0.1}
    expected = simulate("line:4:0.05", tmp_path / "expected", 3, **settings)
    assert (tmp_path / "labels.csv").read_text() == (expected.folder / "labels.csv").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-a line:4:0.05 --t60 0,5", "decimal point"),
        ("-a line:4:0.05 --t60 0.1:0.2:0.3", "or two"),
        ("-a line:4:0.05 --room 7", "three sides"),
        ("-a line:4:0.05 --count 0", "--count"),
        ("-a line:4:0.05 --speech .", "no audio files"),
        ("-a line:4:0.05 --count 1000000 --seconds 1000", "GB free"),
        ("--count 1", "--array"),
    ],
)
def test_command_refuses_bad_input_and_leaves_nothing(tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    assert run(["simulate", "-o", "set", *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
