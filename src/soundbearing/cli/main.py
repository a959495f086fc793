"""The `soundbearing` command: finds the subcommands, and turns faults into messages and exit statuses."""

import gc
import os
import pkgutil
import signal
import sys
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import typer

from soundbearing import __version__
from soundbearing.cli import commands
from soundbearing.cli.console import say
from soundbearing.errors import InputError, InputWarning

BAD_INPUT = 2
INTERRUPTED = 130
YOUNG_OBJECTS = 100_000  # between collections: imports make many objects and no garbage
HELP_ORDER = ["demo", "locate", "listen", "extract", "arrays", "check", "calibrate", "simulate", "evaluate"]


def main(args: Sequence[str] | None = None) -> None:
    """Run the command and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # a file name may hold any character
    gc.set_threshold(YOUNG_OBJECTS)
    # Unwind on SIGTERM as on Ctrl-C, so that no scratch file or worker is left behind.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    status = run(sys.argv[1:] if args is None else args)
    try:
        sys.stdout.flush()
    except OSError as error:
        # Python flushes again at exit: give it somewhere that works.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno() if sys.__stdout__ else 1)
        if not isinstance(error, BrokenPipeError) and status == 0:
            status = _report(error)
    gc.freeze()  # spares the collections at exit a walk through every module
    sys.exit(status)


def run(args: Sequence[object]) -> int:
    """Run the command in this process and return its exit status."""
    words = [str(arg) for arg in args] or ["--help"]
    try:
        with _plain_warnings():
            typer.main.get_command(build_app(words[0])).main(words, prog_name="soundbearing")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # the reader has all that it wants
            return 0
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (InputError, OSError) as error:
        return _report(error)
    return 0


def build_app(wanted: str | None = None) -> typer.Typer:
    """The application, with only the `wanted` command if there is one by that name."""
    # Plain help: Rich's takes longer to import than the rest of the command does to answer.
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    names = [name for name in dict.fromkeys(HELP_ORDER + found) if name in found]
    for name in [wanted] if wanted in names else names:
        module = import_module(f"{commands.__name__}.{name}")  # its `Command`, if any, parses specially
        app.command(name, cls=getattr(module, "Command", None))(getattr(module, name))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"soundbearing {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Tell where sounds come from, given a microphone array. Start with `soundbearing demo`."""


def _report(error: Exception) -> int:
    if isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else ""
        say(f"Error: {error.strerror}{place}.")
    else:
        say(f"Error: {error}")
    return BAD_INPUT


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each InputWarning once, as one line, without Python's file and line number."""
    with warnings.catch_warnings():
        usual = warnings.showwarning
        recent: deque[str] = deque(maxlen=16)  # audio that is read twice warns twice

        def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
            if not issubclass(category, InputWarning):
                usual(message, category, *rest, **named)
            elif str(message) not in recent:
                recent.append(str(message))
                say(f"Warning: {message}")

        warnings.showwarning = show
        warnings.simplefilter("always", InputWarning)
        yield
