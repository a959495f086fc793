"""Finding the audio files under a folder."""

import os
import re
from pathlib import Path

from soundbearing.aliases import PathLike
from soundbearing.errors import InputError

_KINDS = "wav wave bwf rf64 w64 flac aif aiff aifc caf ogg oga opus mp3 au sph nist"
AUDIO_SUFFIXES = frozenset(f".{kind}" for kind in _KINDS.split())


def audio_files(folder: PathLike) -> list[Path]:
    """The audio files under a folder, sorted. Hidden files and folders (`._x.wav`, `.Trash`) are skipped."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list the folder {error.filename}: {error.strerror}. Check the path.")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "$", "System Volume Information", "lost+found"))
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in AUDIO_SUFFIXES)


def microphone_files(folder: PathLike) -> list[Path]:
    """The files of a folder that holds one per microphone, in counting order: mic2 before mic10."""
    if not (paths := audio_files(folder)):
        raise InputError(f"The folder {folder} holds no audio files. Check the path.")
    return sorted(
        paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path).lower())
    )
