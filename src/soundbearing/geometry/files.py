"""Array files: JSON, ODAS configurations, and acoular or HARK XML."""

import contextlib
import difflib
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from soundbearing.errors import InputError, InputWarning
from soundbearing.geometry.coordinate_table import read_coordinate_table
from soundbearing.geometry.device import Device
from soundbearing.geometry.directions import normalized
from soundbearing.geometry.view import View
from soundbearing.tables import read_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_ARRAY_FILE_BYTES = 500_000
FORMAT_VERSION = 1
JSON_KEYS = ("positions", "channels", "facing", "unit", "name")
JSON_NOTES = ("version", "description", "comment", "comments", "note", "notes", "source", "device")
JSON_EXAMPLE = 'An array file looks like {"positions": [[x, y, z], ...]}.'


def read_array_file(path: Path) -> dict[str, Any]:
    """`MicArray`'s arguments from a file, whose extension tells its format."""
    reader = {".json": _read_json, ".cfg": _read_odas, ".xml": _read_xml}.get(path.suffix.lower())
    if reader is None:
        return read_coordinate_table(path, MAX_ARRAY_FILE_BYTES)
    return reader(read_text(path, MAX_ARRAY_FILE_BYTES), path)


def _read_json(text: str, path: Path) -> dict[str, Any]:
    try:
        content = json.loads(text, object_pairs_hook=_lowercase_keys)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}. {JSON_EXAMPLE}") from error
    fields = content if isinstance(content, dict) else {"positions": content}
    if fields.get("version") not in (None, FORMAT_VERSION):
        raise InputError(
            f"{path} has format version {fields['version']!r:.20}, and this release reads {FORMAT_VERSION}. "
            "Upgrade soundbearing."
        )
    for key in fields:
        if key in JSON_KEYS or key in JSON_NOTES or key.startswith(("_", "$")):
            continue
        if nearest := difflib.get_close_matches(
            key, [name for name in JSON_KEYS if name not in fields], 1, 0.7
        ):
            raise InputError(f"{path} has the unknown key {key!r}. Did you mean {nearest[0]!r}?")
        warnings.warn(f"{path}: the key {key[:40]!r} is not used.", InputWarning, stacklevel=2)
    fields = {key: fields[key] for key in JSON_KEYS if fields.get(key) is not None}
    if not isinstance(fields.get("positions"), list):
        raise InputError(f"{path} has no list of positions. {JSON_EXAMPLE}")
    fields["positions"] = [_point(entry, index, path) for index, entry in enumerate(fields["positions"])]
    if "name" in fields:
        fields["name"] = str(fields["name"])
    return fields


def _lowercase_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key.strip().lower(), value) is not value:
            raise ValueError(f"the key {key!r} is given twice")
    return fields


def _point(entry: Any, index: int, path: Path) -> list[Any]:
    """One microphone's coordinates, from [x, y, z] or {"x": ..., "y": ..., "z": ...}."""
    if isinstance(entry, dict) and set(entry) <= {"x", "y", "z", "name"}:
        entry = [entry.get("x"), entry.get("y"), entry.get("z", 0)]
    if not isinstance(entry, list) or any(value is None or isinstance(value, bool) for value in entry):
        raise InputError(f"{path}: position {index} is not a list of numbers. {JSON_EXAMPLE}")
    return entry


def _read_odas(text: str, path: Path) -> dict[str, Any]:
    import libconf

    if any(line.strip().startswith("@include") for line in text.split("\n")):
        raise InputError(
            f"{path} uses @include, which is not followed. Paste the included text in its place."
        )
    try:
        config = libconf.loads(text.lower(), filename=path.name)
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} as an ODAS configuration: {error}. Correct that place."
        ) from error
    try:
        mics = list(config["general"]["mics"])
        positions = np.array([mic["mu"] for mic in mics], float).reshape(len(mics), 3)
        inputs = [
            int(str(number)) for number in config.get("mapping", {}).get("map", range(1, len(mics) + 1))
        ]
        count = int(config.get("raw", {}).get("nchannels", max(inputs)))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{path} is not a complete ODAS configuration. It needs general.mics, each with "
            "mu = (x, y, z), and whole numbers in mapping.map and raw.nChannels."
        ) from error
    if len(inputs) != len(mics) or max(inputs) > count:
        raise InputError(
            f"{path}: mapping.map {inputs} does not fit {len(mics)} microphones on {count} channels. "
            "Give one channel, counting from 1, for each entry of general.mics."
        )
    positions = positions[[number != 0 for number in inputs]]  # 0 maps no input
    return {
        "positions": positions,
        "channels": [number - 1 for number in inputs if number != 0],
        "facing": _odas_facing(config["general"], positions),
        "device": Device(
            "ODAS configuration", count, "That is its raw.nChannels.", "along +x", path.name, False
        ),
    }


def _odas_facing(general: Any, positions: Any) -> Any:
    """The side that the search filters, or else the microphones, point to, where that picks a side."""
    for key in ("spatialfilters", "mics"):
        with (
            contextlib.suppress(LookupError, TypeError, ValueError, ArithmeticError),
            np.errstate(all="raise"),
        ):
            directions = np.array([entry["direction"] for entry in general[key]], float).reshape(-1, 3)
            centred = np.asarray_chkfinite(positions - positions.sum(0) / len(positions))
            facing = normalized(directions.sum(0).round(6))
            View.of(centred, 2 * np.linalg.norm(centred, axis=1).max(), facing)
            if facing.any():
                return facing
    return None


def _read_xml(text: str, path: Path) -> dict[str, Any]:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        root = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise InputError(
            f"{path} declares XML entities, which are not read. Write the values out."
        ) from error
    except ElementTree.ParseError as error:
        raise InputError(f"Cannot read {path} as XML: {error}. Correct that place.") from error
    kind = _tag(root)
    if kind == "micarray":
        elements = [element for element in root.iter() if _tag(element) == "pos"]
    elif kind == "hark_xml":
        elements = _hark_microphones(root, path)
    else:
        raise InputError(
            f"{path} holds <{kind}>. Give acoular's <MicArray> or HARK's <hark_xml> microphone file."
        )
    if not elements:
        raise InputError(f"{path} lists no microphones. Give the file that holds their positions.")
    return {"positions": [_xml_point(element, index, path) for index, element in enumerate(elements)]}


def _hark_microphones(root: "Element", path: Path) -> list["Element"]:
    """The <position> elements, in the order of their ids."""
    groups = [
        group for group in root if _tag(group) == "positions" and _value(group, "type") in ("microphone", "")
    ]
    if len(groups) != 1:
        raise InputError(
            f'{path} needs one <positions type="microphone">, not {len(groups)}. '
            "Give HARK's microphone file, not its list of sources."
        )
    if _value(groups[0], "coordinate") not in ("cartesian", ""):
        raise InputError(f"{path} is not in cartesian coordinates. Convert them to x, y and z.")
    elements = [element for element in groups[0] if _tag(element) == "position"]
    by_id = {_value(element, "id") or str(index): element for index, element in enumerate(elements)}
    try:
        return [by_id[str(index)] for index in range(len(elements))]
    except KeyError as error:
        raise InputError(
            f"{path} has no microphone with id {error}. Number them from 0, without gaps."
        ) from error


def _xml_point(element: "Element", index: int, path: Path) -> list[float]:
    values = [_value(element, "x"), _value(element, "y"), _value(element, "z") or "0"]
    try:
        return [float(value.replace(",", ".")) for value in values]
    except ValueError as error:
        raise InputError(
            f"{path}: microphone {index} has x, y, z = {values}. Give a number for each."
        ) from error


def _tag(element: "Element") -> str:
    return element.tag.rpartition("}")[2].lower()


def _value(element: "Element", attribute: str) -> str:
    return next((value for key, value in element.items() if key.lower() == attribute), "").strip().lower()
