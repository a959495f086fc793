"""The record, kept in an output folder, of which results are finished and what they were made from."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import NamedTuple

from soundbearing.errors import InputError, InputWarning
from soundbearing.outputs import replacing

JOURNAL_NAME = ".soundbearing-journal"


class Entry(NamedTuple):
    """One line of the journal, as a JSON object. A later line overrides an earlier one."""

    result: str  # relative to the folder
    recording: str  # absolute
    made_from: str  # the recording's size and time, and a digest of the settings
    digest: str  # of the result
    version: int = 1


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / JOURNAL_NAME
        self._entries: dict[str, Entry] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            try:
                entry = Entry(**json.loads(line))
            except (ValueError, TypeError):  # cut short by a crash: that result is made again
                continue
            self._entries[entry.result] = entry

    def is_finished(self, result: str, recording: Path, made_from: str) -> bool:
        """Whether the result is there, unchanged, and made from this recording with these settings."""
        entry, path = self._entries.get(result), self._folder / result
        if entry is None or not path.is_file():
            return False
        earlier = Path(entry.recording)
        if entry.made_from != made_from and earlier.exists() and not earlier.samefile(recording):
            raise InputError(
                f"The result of {recording} would replace {path}, which is that of {earlier}. "
                "Choose another output folder, or give both recordings' folders in one run."
            )
        return entry.made_from == made_from and entry.digest == digest(path.read_bytes())

    def save(self, result: str, recording: Path, made_from: str, content: bytes) -> None:
        """Write a result, whole or not at all, and record it."""
        path = self._folder / result
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(content)
            self._keep_if_edited(result, content)
        entry = self._entries[result] = Entry(result, str(recording.absolute()), made_from, digest(content))
        with self._path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(entry._asdict()))  # newline first, in case the last was cut short

    def _keep_if_edited(self, result: str, content: bytes) -> None:
        """Move aside a file that this program did not write as it now is, such as corrected labels."""
        path, entry = self._folder / result, self._entries.get(result)
        present = path.read_bytes() if path.is_file() else b""
        if content.startswith(present) or (entry and entry.digest == digest(present)):
            return
        kept = path.with_name(f"{path.name}.{digest(present)[:6]}.bak")
        path.replace(kept)
        warnings.warn(f"{path} had been changed, so it is kept as {kept.name}.", InputWarning, stacklevel=2)
