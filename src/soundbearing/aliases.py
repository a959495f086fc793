"""Type aliases. Docstrings give shapes and units."""

import os
from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Complexes = NDArray[Any]
Ints = NDArray[Any]
PathLike = str | os.PathLike[str]
