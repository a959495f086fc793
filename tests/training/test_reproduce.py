"""Both experiments, shrunk to a few steps. SRP-PHAT needs no training, so its figures check the data."""

import json

import numpy as np
import pytest
import soundfile
from scenes import RATE, plane_wave, ring

from soundbearing import Locator
from soundbearing.cli.main import run
from soundbearing.training.papers import subband_study, vmb_study
from soundbearing.training.papers.reproduce import _mean_table
from soundbearing.training.papers.study import Table


def cells(text, row):
    """Each table's cells for this row."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    return [[float(cell) for cell in line[1:] if cell] for line in rows if line[:1] == [row]]


def test_vmb_prints_the_paper_beside_ours_and_resumes(speech, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(vmb_study.SCALES, "quick", vmb_study.Scale(1, 1, 64, 1200))
    monkeypatch.setattr(vmb_study, "SNRS", (20,))
    rows, click = ["file,azimuth_deg"], np.eye(128)[40]
    for name, azimuth in [("bare_a", 30), ("bare_b", 200), ("soft_a", 30), ("soft_b", 200)]:
        soundfile.write(tmp_path / f"{name}.wav", 0.5 * plane_wave(click, ring(3), azimuth), RATE)
        rows.append(f"{name}.wav,{azimuth}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    (tmp_path / "array.json").write_text(json.dumps({"positions": ring(3).tolist()}))
    out = tmp_path / "out"
    command = ["reproduce", "vmb", "--speech", str(speech), "--responses", str(tmp_path), "-o", str(out)]

    assert run(command) == 0
    printed = capsys.readouterr().out
    assert cells(printed, "vmb (paper)") == [[69.3]]
    anywhere, centred, measured = cells(printed, "srp-phat")
    assert anywhere[0] > 90
    assert (centred, measured) == ([100], [100, 100])
    assert (out / "tables.md").read_text() == printed
    assert (out / "accuracy.png").read_bytes().startswith(b"\x89PNG")

    monkeypatch.setattr("soundbearing.training.papers.study.fit", None)  # nothing is trained again
    monkeypatch.setattr("soundbearing.training.papers.reproduce.plot_tables", lambda *_: None)
    assert run(command) == 0
    assert capsys.readouterr().out == printed
    assert run([*command, "--seed", "1"]) == 2
    assert "Choose another -o" in capsys.readouterr().err


def test_subband_cnn_gains_are_differences(speech, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(subband_study.SCALES, "quick", subband_study.Scale(300, 1, 20))
    monkeypatch.setattr("soundbearing.training.papers.reproduce.plot_tables", lambda *_: None)
    for name, place in subband_study.PLACES.items():
        monkeypatch.setitem(subband_study.PLACES, name, place._replace(t60=0))
    assert run(["reproduce", "subband-cnn", "--speech", str(speech), "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    ours, baseline = (cells(printed, f"{method}, T60 0.8 s")[0] for method in ("subband-cnn", "srp-phat"))
    assert baseline[-1] == 100
    assert cells(printed, "over srp-phat, T60 0.8 s")[0] == pytest.approx(np.subtract(ours, baseline))
    assert cells(printed, "over srp-dnn, T60 0.8 s (paper)") == [[1.1, 9.3]]
    maps = Locator("circle:6:0.1", model=tmp_path / "subband-cnn.onnx").maps(np.ones((3200, 6), "f"), RATE)
    assert maps.shape == (2, 36)


def test_folds_are_averaged():
    folds = tuple(Table("title", "SNR", ["0", "5"], {"vmb": [value, None]}) for value in (10.0, 20.0))
    assert _mean_table(folds).rows == {"vmb": [15.0, None]}
