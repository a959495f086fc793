"""Reading a model: one ONNX file that describes itself in its metadata."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soundbearing.aliases import Floats, PathLike
from soundbearing.errors import InputError

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20
# The metadata's keys. The checksum is the SHA-256 of the file with BLANK_CHECKSUM in its place.
VERSION_KEY = "soundbearing.format_version"
RECIPE_KEY = "soundbearing.recipe"
SETTINGS_KEY = "soundbearing.settings"
CHECKSUM_KEY = "soundbearing.sha256"
BLANK_CHECKSUM = "sha256:" + "0" * 64


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A model that is ready to run.

    Attributes:
        recipe: the name of the recipe that trained it.
        settings: what that recipe stored, such as its front end and array.
        session: an ONNX Runtime session on one thread.
    """

    path: Path
    recipe: str
    settings: dict[str, Any]
    session: Any

    def run(self, **inputs: Floats) -> list[Floats]:
        """The graph's outputs, in order, for its named inputs."""
        return self.session.run(None, inputs)

    @contextmanager
    def reading_settings(self) -> Iterator[dict[str, Any]]:
        """Yield the settings. One that the block finds missing or malformed is reported as damage."""
        try:
            yield self.settings
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise damaged(self.path, f"its settings are unusable ({error!r})") from error


def read_model(path: PathLike) -> ModelFile:
    """Open a model, refusing a file that is missing, foreign, damaged, too large or from a later release."""
    path = Path(path)
    data = _read_bytes(path)
    session = _start_session(data, path)
    try:
        metadata = session.get_modelmeta().custom_metadata_map
    except UnicodeDecodeError as error:
        raise damaged(path, "its metadata cannot be read") from error
    if VERSION_KEY not in metadata:
        raise InputError(
            f"{path} is an ONNX file, but not a soundbearing model. Make one with `soundbearing train`."
        )
    try:
        version = int(metadata[VERSION_KEY])
        if version <= FORMAT_VERSION:
            recipe, stored = metadata[RECIPE_KEY], metadata[CHECKSUM_KEY]
            settings = dict(json.loads(metadata[SETTINGS_KEY]))
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path, "its metadata cannot be read") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"The model {path} has format version {version}, which is newer than this release reads "
            f"({FORMAT_VERSION}). Upgrade soundbearing."
        )
    if checksum(data.replace(stored.encode(), BLANK_CHECKSUM.encode(), 1)) != stored:
        raise damaged(path, "it has changed since it was written")
    return ModelFile(path, recipe, settings, session)


def checksum(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"The model {path} is damaged: {cause}. Copy it again, or train it again.")


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(min(path.stat().st_size, MAX_BYTES) + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read the model {path}: {error.strerror}. Give a file made by `soundbearing train`."
        ) from error
    if len(data) > MAX_BYTES:
        raise InputError(f"The model {path} is over the limit of {MAX_BYTES >> 20} MB. Is it the right file?")
    return data


def _start_session(data: bytes, path: Path) -> Any:
    import onnxruntime  # late: slow to import

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # faults arrive as exceptions
    try:
        return onnxruntime.InferenceSession(
            data, options, providers=["CPUExecutionProvider"], enable_fallback=0
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(
            f"The model {path} is damaged, is not an ONNX file, or needs a newer onnxruntime. "
            "Give a file made by `soundbearing train`."
        ) from error
