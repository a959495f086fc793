import csv
import json
import shutil

import pytest
import soundfile
from scenes import bursts, plane_wave, ring, with_hiss

from soundbearing import InputError, InputWarning
from soundbearing.cli.main import run
from soundbearing.evaluation.comparison import evaluate
from soundbearing.locator import locate
from soundbearing.simulation.writing import simulate

LABELS = "file,azimuth_deg,snr_db\n=a.wav,30,10\nb.wav,140,10\nc.wav,250,20\nd.wav,0,20\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Four plane waves. The last is labelled 60 degrees from where it is."""
    folder = tmp_path_factory.mktemp("dataset")
    for name, azimuth in {"=a": 30, "b": 140, "c": 250, "d": 60}.items():
        soundfile.write(
            folder / f"{name}.wav", with_hiss(plane_wave(bursts(), ring(4), azimuth)), 16_000, "FLOAT"
        )
    (folder / "array.json").write_text(json.dumps({"positions": ring(4).tolist()}))
    (folder / "labels.csv").write_text(LABELS)
    return folder


@pytest.fixture
def relabelled(folder, tmp_path):
    def with_labels(text):
        shutil.copytree(folder, tmp_path / "set")
        (tmp_path / "set/labels.csv").write_text(text)
        return tmp_path / "set"

    return with_labels


def test_a_method_is_scored_on_what_locate_reports(folder, method):
    evaluation = evaluate(folder, method)
    (source,) = locate(folder / "b.wav", folder / "array.json", method=method, sources=1).sources
    assert evaluation.scores[method][1].matches[0].azimuth_deg == source.azimuth_deg
    assert evaluation[method]["within_tolerance"].value == 0.75
    assert evaluation[method]["mean_error_deg"].value == pytest.approx(15, abs=1.5)
    shares = {
        level: each[method]["within_tolerance"].value for level, each in evaluation.by["snr_db"].items()
    }
    assert shares == {"10": 1, "20": 0.5}


def test_with_none_named_every_method_is_compared(folder, monkeypatch):
    monkeypatch.setattr("soundbearing.evaluation.comparison.METHODS", ["srp-phat", "music"])
    assert list(evaluate(folder).scores) == ["srp-phat", "music"]


def test_a_simulated_dataset_is_located_and_cut_into_ranges(tmp_path):
    dataset = simulate("line:4:0.05", tmp_path, 12, seconds=1, t60=0, snr=(20, 39), azimuth=(200, 340))
    evaluation = evaluate(dataset, "srp-phat", tolerance_deg=3)
    assert evaluation["srp-phat"]["within_tolerance"].value == 1
    assert list(evaluation.by) == ["snr_db"]
    assert list(evaluation.by["snr_db"]) == ["[20, 25)", "[25, 30)", "[30, 35)", "[35, 40)"]


def test_workers_do_not_change_the_scores(folder):
    here, apart = (evaluate(folder, "srp-phat", jobs=jobs).scores["srp-phat"] for jobs in (1, 2))
    assert [score.matches for score in here] == [score.matches for score in apart]


def test_a_cluster_simulates_and_scores_as_one_process_does(tmp_path):
    def outcome(name, scheduler):
        dataset = simulate(
            "circle:4:0.05", tmp_path / name, 5, seconds=0.5, early_s=0.02, scheduler=scheduler
        )
        scores = evaluate(dataset, "srp-phat", scheduler=scheduler).scores["srp-phat"]
        return [path.read_bytes() for path in dataset.files], [score.matches for score in scores]

    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **local) as cluster:
        assert outcome("there", cluster.scheduler_address) == outcome("here", None)


def test_a_refusal_is_scored_as_misses(relabelled):
    dataset = relabelled(LABELS + "".join(f"b.wav,{azimuth}\n" for azimuth in (0, 50, 270)))
    with pytest.warns(InputWarning, match="music refused 1 of 4 recordings"):
        evaluation = evaluate(dataset, "music")
    assert [match.error_deg for match in evaluation.scores["music"][1].matches] == [180] * 4


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (LABELS, {"methods": "srp"}, "Unknown method"),
        (LABELS, {"tolerance_deg": 0}, "--tolerance"),
        (LABELS, {"sources": 2}, "labels give the number"),
        (LABELS, {"models": "absent.onnx"}, "absent.onnx"),
        (LABELS, {"methods": "srp-phat", "array": "circle:6:0.05"}, "=a.wav has 4 channels"),
        (LABELS + "array.json,0\n", {"methods": "srp-phat"}, "array.json"),
        ("file,azimuth_deg,start_s\nb.wav,0,500\n", {"methods": "srp-phat"}, "starts at 500 s"),
    ],
)
def test_bad_input_is_refused_before_any_work(relabelled, labels, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(relabelled(labels), progress=pytest.fail, **options)


def test_command_prints_a_table_and_json(folder, capsys):
    assert run(["evaluate", folder, "--method", "srp-phat", "--method", "music"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("music")]
    assert rows[0][5] == "75%"
    assert run(["evaluate", folder, "--method", "srp-phat", "--tolerance", 70, "--format", "json"]) == 0
    report = json.loads(capsys.readouterr().out)["methods"]["srp-phat"]
    assert (report["recordings"], report["within_tolerance"], report["mean_elevation_error_deg"]) == (
        4,
        1,
        None,
    )
    assert report["by"]["snr_db"]["20"]["intervals"]["mean_error_deg"] == pytest.approx([0, 60], abs=2)


def test_command_writes_csv_errors_and_a_plot(folder, tmp_path):
    outputs = ["-o", tmp_path / "all.csv", "--errors", tmp_path / "each.csv", "--plot", tmp_path / "plot.svg"]
    assert run(["evaluate", folder, "--method", "srp-phat", *outputs]) == 0
    summary, each = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in ("all.csv", "each.csv")
    )
    assert [(row["level"], row["recall"]) for row in summary] == [
        ("all", "0.75"),
        ("10", "1.0"),
        ("20", "0.5"),
    ]
    assert [float(row["error_deg"]) for row in each] == pytest.approx([0, 0, 0, 60], abs=2)
    assert not each[0]["file"].startswith("=")
    assert "srp-phat" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("flag", ["-o", "--errors"])
def test_command_never_overwrites_the_dataset(folder, capsys, flag):
    assert run(["evaluate", folder, flag, folder / "labels.csv"]) == 2
    assert "also an input" in capsys.readouterr().err
    assert (folder / "labels.csv").read_text() == LABELS
