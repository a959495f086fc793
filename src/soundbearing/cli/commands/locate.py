"""`soundbearing locate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from soundbearing.cli import options
from soundbearing.errors import InputError


def locate(
    audio: Annotated[list[Path], Argument(metavar="AUDIO", help="Files or folders of recordings.")],
    array: options.Array,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file, whose extension chooses the format (.html for a report), "
            "or a folder, which gets one result per recording.",
        ),
    ] = None,
    format: options.Format = None,
    plot: options.Plot = None,
    view: options.View = False,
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
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    connect: options.Connect = None,
    host: options.Host = "127.0.0.1",
    port: options.Port = None,
) -> None:
    """Find and track the sources of recordings.

    With -o FOLDER, running the same command again skips the recordings that are finished.
    """
    from soundbearing.cli import locating
    from soundbearing.parallel import check_jobs

    check_jobs(jobs)
    microphones = options.load_array(array, channels=channels, unit=unit, rotate=rotate)
    settings = {"method": method, "model": model, "sources": sources, "target": target}
    request = locating.Request(
        audio=audio,
        array=microphones,
        settings=settings | {"band": band, "step": step, "sound_speed": sound_speed},
        output=None if output in (None, "-") else Path(output or "."),
        format=format,
        other_inputs=[array, model],
    )
    several = not mono_files and (len(audio) > 1 or audio[0].is_dir())
    into_folder = locating.names_a_folder(output, several)
    if mono_files and into_folder:
        raise InputError(f"--mono-files makes one result, but {output} is a folder. Give -o a file name.")
    if not (several or into_folder or scheduler):
        extras = locating.Extras(plot, connect, (host, port) if view else None)
        locating.locate_one(request, extras, mono_files=mono_files)
        return

    asked = {"--plot": plot, "--view": view, "--connect": connect, "An HTML report": request.wants_report}
    for flag in (flag for flag, value in (asked | {"--mono-files": mono_files}).items() if value):
        raise InputError(
            f"{flag} is for one recording, without --scheduler or -o FOLDER. "
            "Give one file, or add --mono-files if the files are the microphones of one recording."
        )
    locating.locate_many(request, into_folder=into_folder, several=several, jobs=jobs, scheduler=scheduler)
