"""What `soundbearing locate` does with its flags: where results go, and what is said meanwhile."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import typer

from soundbearing.audio.reading import open_audio
from soundbearing.cli.console import progress, say
from soundbearing.cli.options import one_recording
from soundbearing.errors import InputError
from soundbearing.geometry.array import MicArray
from soundbearing.locator import Locator
from soundbearing.outputs import check_output, text_output
from soundbearing.report.feeding import StepSink, feed, writer_for
from soundbearing.report.overview import Overview
from soundbearing.report.pictures import check_picture
from soundbearing.report.text import counted
from soundbearing.report.writers import FORMATS, choose_format


@dataclass(frozen=True)
class Request:
    audio: list[Path]
    array: MicArray
    settings: dict[str, Any]  # for Locator
    output: Path | None
    format: str | None
    other_inputs: list[object]  # which no output may replace

    @property
    def wants_report(self) -> bool:
        return self.output is not None and self.output.suffix.lower() in (".html", ".htm")

    def leaves_terminal_free(self, format: str) -> bool:
        """Whether a progress bar would stay clear of the rows."""
        return self.output is not None or not (sys.stdout.isatty() and FORMATS[format].needs_steps)


class Extras(NamedTuple):
    plot: Path | None
    connect: str | None
    view_at: tuple[str, int | None] | None


def names_a_folder(output: str | None, several: bool) -> bool:
    """Whether -o is a folder: it is one, ends in a slash, or is a new bare name for several results."""
    if output in (None, "-"):
        return False
    path = Path(str(output))
    bare = not path.exists() and not path.suffix[1:].isalpha()
    return path.is_dir() or str(output).endswith(("/", os.sep)) or (several and bare)


def locate_one(request: Request, extras: Extras, *, mono_files: bool) -> None:
    report = request.output if request.wants_report else None
    text_path = None if report else request.output  # beside a report, the text goes to standard output
    format = choose_format(request.format, text_path)
    audio = one_recording(request.audio, mono_files)
    inputs = [*request.audio, *(audio if isinstance(audio, list) else []), *request.other_inputs]
    if request.output:
        check_output(request.output, inputs)
    if extras.plot:
        check_picture(extras.plot, inputs)
        if request.output and extras.plot.resolve() == request.output.resolve():
            raise InputError(f"--plot and -o both name {extras.plot}. Give each its own file.")
    recording = open_audio(audio)
    request.array.channels_in(recording.channels, recording.name)  # before any header is printed
    locator = Locator(request.array, **request.settings)

    sinks: list[StepSink] = []
    if extras.view_at:
        from soundbearing.live.view import Viewer

        viewer = Viewer(*extras.view_at)
    if report or extras.view_at:
        from soundbearing.live.review import Review

        sinks.append(review := Review(locator, recording.name))
    if extras.plot:
        sinks.append(overview := Overview(locator.grid))

    with ExitStack() as stack:
        if extras.connect:
            from soundbearing.live.odas_client import OdasClient

            client = stack.enter_context(OdasClient(extras.connect, lossless=True))
            sinks.append(writer_for(locator, "odas", client, live=True))
        with text_output(text_path, inputs) as file:
            writer = writer_for(locator, format, file)
            writer.begin(recording.name, recording.sample_rate)
            show = request.leaves_terminal_free(format)
            with progress(Path(recording.name).name, recording.duration_s, show=show) as advance:
                result = feed(locator, recording, [writer, *sinks], advance)
            writer.conclude(result)

        if extras.plot:
            from soundbearing.report.plots import plot_overview

            plot_overview(overview, result, extras.plot, title=Path(recording.name).name)
        if report or extras.view_at:
            review.conclude(result)
        if report:
            from soundbearing.live.page import write_report

            write_report(report, review, inputs)
    if extras.view_at:
        viewer.serve_file(review, recording)


def locate_many(
    request: Request, *, into_folder: bool, several: bool, jobs: int, scheduler: str | None
) -> None:
    from soundbearing.archives.batch import list_recordings, locate_archive, write_joined
    from soundbearing.archives.work import Settings

    folder = request.output if into_folder else None
    format = (
        choose_format(request.format or "json") if folder else choose_format(request.format, request.output)
    )
    paths = list_recordings(request.audio)
    show = request.output is not None or not sys.stdout.isatty()
    with progress(counted(len(paths), "recording"), len(paths), show=show) as advance:

        def on_file(path: Path, problem: str | None) -> None:
            if problem:
                say(f"Error: {problem}")
            advance(1)

        how: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "on_file": on_file}
        if folder:
            summary = locate_archive(
                request.audio, request.array, folder, format=format, **how, **request.settings
            )
        else:
            settings = Settings(request.array, request.settings)
            with text_output(request.output, [*paths, *request.other_inputs]) as file:
                writer = writer_for(settings.locator, format, file, several=several)
                summary = write_joined(paths, settings, writer, **how)
                if not summary.done:  # which also leaves an earlier output in place
                    raise InputError(f"None of the {counted(len(paths), 'recording')} could be used.")
    if folder or summary.failed:
        skipped = f", {len(summary.skipped)} finished earlier" if summary.skipped else ""
        failed = f", {len(summary.failed)} failed" if summary.failed else ""
        place = f" Results are in {folder}." if folder else ""
        say(f"{counted(len(summary.done), 'recording')} done{skipped}{failed}.{place}")
    if summary.failed:
        raise typer.Exit(2)
