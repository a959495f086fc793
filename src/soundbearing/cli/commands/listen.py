"""`soundbearing listen`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from soundbearing.cli import options
from soundbearing.errors import InputError

Device = Annotated[
    str | None,
    Option("--device", "-d", metavar="NAME", help="The sound card: part of its name, or its number."),
]
ListDevices = Annotated[bool, Option("--list-devices", help="List the sound inputs and stop.")]
Stdin = Annotated[bool, Option("--stdin", help="Read interleaved raw PCM from standard input.")]
Rate = Annotated[
    int | None, Option("--rate", metavar="HZ", help="Sample rate. Needed with --stdin; a card has its own.")
]
Pcm = Annotated[
    str | None, Option("--pcm", metavar="FORMAT", help="Of --stdin: s16le (default), s24le, s32le or f32le.")
]
InputChannels = Annotated[
    int | None,
    Option("--input-channels", metavar="N", help="All channels, microphones or not. Needed with --stdin."),
]
Record = Annotated[
    Path | None, Option("--record", metavar="FILE", help="Keep the audio in a new .wav or .flac file.")
]


def listen(
    array: options.Array = "",
    device: Device = None,
    list_devices: ListDevices = False,
    stdin: Stdin = False,
    rate: Rate = None,
    pcm: Pcm = None,
    input_channels: InputChannels = None,
    record: Record = None,
    format: options.Format = None,
    output: options.Output = None,
    view: options.View = False,
    host: options.Host = "127.0.0.1",
    port: options.Port = None,
    connect: options.Connect = None,
    method: options.Method = None,
    model: options.Model = None,
    sources: options.Sources = None,
    target: options.Target = "any",
    band: options.Band = None,
    step: options.Step = options.STEP_S,
    channels: options.Channels = None,
    unit: options.Unit = None,
    rotate: options.Rotate = 0.0,
    sound_speed: options.SoundSpeed = options.SOUND_SPEED,
) -> None:
    """Track sources live, from a sound card or a pipe.

    Detections are written as they come, until the input ends or you press Ctrl-C.
    """
    from soundbearing.live import PcmPipe, SoundCard
    from soundbearing.live.console import stop_on_signals
    from soundbearing.live.run import Destinations, run
    from soundbearing.live.view import Viewer
    from soundbearing.outputs import check_output
    from soundbearing.report.writers import choose_format

    if list_devices:
        return _print_devices()
    if not array:
        raise InputError("Say which array is listening with --array. `soundbearing arrays` lists presets.")
    if stdin and device is not None:
        raise InputError("--device and --stdin are two inputs. Give one of them.")
    if pcm is not None and not stdin:
        raise InputError("--pcm describes standard input. Add --stdin, or leave out --pcm.")
    output = None if str(output) == "-" else output
    format = choose_format(format, output)
    if output:
        check_output(output, [array, model, *["/dev/stdin"] * stdin])

    with stop_on_signals() as stop:
        pipe = PcmPipe(0, *_pipe_layout(rate, input_channels), pcm or "s16le") if stdin else None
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
        capture = pipe or SoundCard(locator.array, device, sample_rate=rate, channels=input_channels)
        viewer = Viewer(host, port) if view else None
        run(locator, capture, Destinations(format, output, record, connect, viewer), stop)


def _pipe_layout(rate: int | None, channels: int | None) -> tuple[int, int]:
    """Raw samples state neither, and a wrong guess would give wrong directions."""
    import os

    if rate is None or channels is None:
        raise InputError(
            "--stdin needs --rate and --input-channels, such as --rate 16000 --input-channels 6."
        )
    if os.isatty(0):
        raise InputError("Standard input is a terminal. Pipe raw PCM into it, or leave out --stdin.")
    return rate, channels


def _print_devices() -> None:
    from soundbearing.live.soundcard import input_devices
    from soundbearing.report.text import print_table

    rows = [
        [
            found.index,
            found.name + " (default)" * found.is_default,
            found.host,
            found.channels,
            found.sample_rate,
        ]
        for found in input_devices()
    ]
    if rows:
        print_table(["device", "name", "system", "channels", "rate (Hz)"], rows, left=[1, 2])
    else:
        print("No sound input was found.")
