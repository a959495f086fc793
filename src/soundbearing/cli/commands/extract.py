"""`soundbearing extract`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from soundbearing.cli import options
from soundbearing.cli.console import progress
from soundbearing.report.text import print_table, printable


def extract(
    audio: Annotated[list[Path], Argument(metavar="AUDIO", help="A recording.")],
    array: options.Array,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the audio files go.")],
    method: options.Method = None,
    model: options.Model = None,
    sources: options.Sources = None,
    target: options.Target = "any",
    band: options.Band = None,
    step: options.Step = options.STEP_S,
    sound_speed: options.SoundSpeed = options.SOUND_SPEED,
    channels: options.Channels = None,
    unit: options.Unit = None,
    rotate: options.Rotate = 0.0,
    mono_files: options.MonoFiles = False,
) -> None:
    """Write one audio file per source, steered at it."""
    from soundbearing.audio.reading import open_audio
    from soundbearing.extraction.api import extract_to_folder
    from soundbearing.report.formats.native import SOURCE_TITLES, source_cells

    files = options.one_recording(audio, mono_files)
    recording = open_audio(files)
    locator = options.build_locator(
        array,
        channels=channels,
        unit=unit,
        rotate=rotate,
        method=method,
        model=model,
        sources=sources,
        target=target,
        band=band,
        step=step,
        sound_speed=sound_speed,
    )
    inputs = files if isinstance(files, list) else [files]
    with progress(inputs[0].name, 2 * recording.duration_s) as advance:
        written = extract_to_folder(
            locator, recording, output, inputs[0].stem, inputs=inputs, advance=advance
        )
    if not written:
        print(f"{printable(recording.name)}: no source, so nothing was written.")
        return
    rows = [
        [*source_cells(number, source)[:4], path] for number, (path, source) in enumerate(written.items(), 1)
    ]
    print_table([*SOURCE_TITLES[:4], "file"], rows, left=[4])
