"""`soundbearing demo`."""

from __future__ import annotations

import io
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from soundbearing.cli import options
from soundbearing.errors import InputError
from soundbearing.outputs import check_output, replacing
from soundbearing.report.text import azimuth_text, elevation_text, print_table, printable

if TYPE_CHECKING:
    from soundbearing.aliases import Floats
    from soundbearing.geometry.array import MicArray
    from soundbearing.results import Source
    from soundbearing.simulation.scenes import Scene

SECONDS, T60_S, SNR_DB = 8.0, 0.3, 25.0
NAMES = ["seated talker", "walking talker", "claps"]
MATCH_DEG = 30.0  # an estimate farther than this from a true source is not paired with it
TITLES = ["sound", "true azimuth", "found", "true elevation", "found", "error", "confidence"]


def demo(
    array: options.Array = "circle:6:0.05",
    method: options.Method = None,
    plot: Annotated[
        Path, Option("--plot", "--output", "-o", metavar="FILE", help="Where the picture goes.")
    ] = Path("soundbearing-demo.png"),
    audio: Annotated[
        Path | None, Option("--audio", metavar="FILE.wav", help="Also save the scene's recording.")
    ] = None,
) -> None:
    """Locate the sources of a simulated room, and draw them."""
    from soundbearing.audio.reading import MAX_FLAC_CHANNELS, open_audio
    from soundbearing.report.feeding import feed
    from soundbearing.report.overview import Overview
    from soundbearing.report.pictures import check_picture
    from soundbearing.report.plots import plot_overview
    from soundbearing.simulation.scenes import channel_count

    check_picture(plot, [array])
    if audio and check_output(audio, [array]).suffix.lower() not in (".wav", ".flac"):
        raise InputError(f"Cannot save audio as {audio}. End its name in .wav or .flac.")
    locator = options.build_locator(array, method=method)
    if audio and audio.suffix.lower() == ".flac" and channel_count(locator.array) > MAX_FLAC_CHANNELS:
        raise InputError(f"FLAC holds at most {MAX_FLAC_CHANNELS} channels. Give --audio a .wav file.")
    room = f"a simulated room (T60 {T60_S} s, SNR {SNR_DB:g} dB)"
    print(f"{SECONDS:g} s in {room}, heard by {printable(array)}.\n")
    scene = _scene(locator.array)
    overview = Overview(locator.grid)
    result = feed(locator, open_audio(scene.samples, scene.sample_rate), [overview])
    print_table(TITLES, _comparison(scene, result.sources), left=[0])
    if result.ambiguity:
        print(result.ambiguity)

    plot_overview(overview, result, plot, title="A simulated room", truth=_true_paths(scene))
    print(f"\nPicture: {printable(str(plot))}")
    if audio:
        import soundfile

        encoded = io.BytesIO()  # written here, so that a full disk is an OSError
        soundfile.write(encoded, scene.samples, scene.sample_rate, format=audio.suffix[1:])
        with replacing(audio) as scratch:
            scratch.write_bytes(encoded.getvalue())
        print("Next:", printable(shlex.join(["soundbearing", "locate", str(audio), "--array", array])))
    else:
        print("Next: soundbearing locate YOUR.wav --array YOUR_ARRAY   (`soundbearing arrays` lists them)")


def _scene(array: MicArray) -> Scene:
    from soundbearing.simulation.rooms import Room
    from soundbearing.simulation.scenes import Emitter, make_scene

    emitters = [
        Emitter(60, 20, 1.3, "voice", spans=[(0.2, 3.2), (5.0, 6.6)]),
        Emitter(135, 25, 1.4, "voice", spans=[(2.2, 6.4)], turn_deg=60),
        Emitter(260, 30, 1.5, "claps", spans=[(6.6, 7.9)]),
    ]
    room = Room((6, 5, 3), t60=T60_S)
    return make_scene(array, emitters, room=room, seconds=SECONDS, snr_db=SNR_DB, early_s=0.08)


def _comparison(scene: Scene, found: list[Source]) -> list[list[str]]:
    """A row for each true source, with the nearest estimate, then one for each estimate left over."""
    import numpy as np

    from soundbearing.datasets import mean_direction
    from soundbearing.geometry.directions import angle_between_deg, unit_vectors

    view, unpaired, rows = scene.array.view, list(found), []
    truths = view.fold(np.array([mean_direction(labels) for labels in scene.sources]))
    for name, truth, angles in zip(NAMES, truths, view.reported_angles(truths), strict=True):
        estimates = [unit_vectors(source.azimuth_deg or 0, source.elevation_deg or 0) for source in unpaired]
        errors = [float(angle_between_deg(truth, estimate)) for estimate in estimates]
        error = min(errors, default=180)
        source = unpaired.pop(errors.index(error)) if error <= MATCH_DEG else None
        rows.append(_row(name, angles, source, f"{error:.1f}" if source else "missed"))
    return rows + [_row("(false)", (None, None), source, "-") for source in unpaired]


def _row(name: str, truth: tuple[float | None, float | None], source: Source | None, error: str) -> list[str]:
    azimuths = map(azimuth_text, [truth[0], source.azimuth_deg if source else None])
    elevations = map(elevation_text, [truth[1], source.elevation_deg if source else None])
    return [name, *azimuths, *elevations, error, f"{source.confidence:.2f}" if source else "-"]


def _true_paths(scene: Scene) -> list[Floats]:
    """(time_s, azimuth_deg, elevation_deg) rows for each stretch of each source."""
    import numpy as np

    view = scene.array.view
    directions = view.fold(np.array([label.direction for label in scene.labels]))
    return [
        np.array([[label.start_s, *angles], [label.end_s, *angles]], float)
        for label, angles in zip(scene.labels, view.reported_angles(directions), strict=True)
    ]
