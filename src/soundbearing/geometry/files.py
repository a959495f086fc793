"""Array files."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from soundbearing.errors import InputError


class ArrayFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    positions: list[list[float]]
    channels: list[int] | None = None
    facing: list[float] | None = None
    unit: str | None = None
    name: str | None = None


def read_array_file(path: Path) -> dict[str, Any]:
    """`MicArray`'s arguments from a file."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read the array file {path}: {error.strerror}. Check the path.") from error
    try:
        return ArrayFile.model_validate_json(text).model_dump(exclude_none=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f'{path}: {place}: {first["msg"]}. An array file looks like {{"positions": [[x, y, z], ...]}}.'
        ) from error
