"""Writing files so that nothing is lost: outputs appear whole, and never replace an input."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from soundbearing.errors import InputError


def check_output(path: str | os.PathLike[str], inputs: Iterable[object] = ()) -> Path:
    """Refuse an output path that cannot be written or is one of `inputs` (non-paths are ignored)."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"The output {path} is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    for source in inputs if path.exists() else ():
        if isinstance(source, str | os.PathLike) and Path(source).exists() and path.samefile(source):
            raise InputError(f"The output {path} is also an input. Choose another output name.")
    return path


@contextmanager
def replacing(path: str | os.PathLike[str], inputs: Iterable[object] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` only if the block succeeds."""
    path = check_output(path, inputs)
    if path.exists() and not path.is_file():  # a pipe or device is written in place
        yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".{target.stem[:50]}.{os.urandom(4).hex()}.partial{path.suffix}")
    try:
        scratch.touch()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    try:
        if target.exists():  # a private file stays private
            with suppress(OSError):  # not every file system has modes
                scratch.chmod(target.stat().st_mode & 0o777 | 0o200)
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def text_output(path: str | os.PathLike[str] | None, inputs: Iterable[object] = ()) -> Iterator[TextIO]:
    """Yield a UTF-8 file that replaces `path` if the block succeeds; standard output for None or "-"."""
    if path is None or os.fspath(path) in ("-", "/dev/stdout"):
        yield sys.stdout
        return
    with (
        replacing(path, inputs) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def make_folder(path: str | os.PathLike[str]) -> Path:
    """Create an output folder and its parents, unless it exists."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}. Choose another name.") from error
    return Path(path)
