"""Units of length."""

from soundbearing.errors import unknown_name

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
UNIT_SPELLINGS = {
    prefix + word: unit
    for prefix, unit in [("", "m"), ("centi", "cm"), ("milli", "mm")]
    for word in ("metre", "metres", "meter", "meters")
} | {"m": "m", "cm": "cm", "mm": "mm", "in": "in", "inch": "in", "inches": "in"}


def checked_unit(unit: object) -> str | None:
    """The key of `METRES_PER` for any of its spellings; None stays None."""
    if unit is None:
        return None
    if (spelling := str(unit).strip().lower()) not in UNIT_SPELLINGS:
        raise unknown_name("unit", unit, METRES_PER)
    return UNIT_SPELLINGS[spelling]
