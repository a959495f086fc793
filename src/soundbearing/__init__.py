"""Tell where sounds come from, given any microphone array."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from soundbearing.errors import InputError, InputWarning

if TYPE_CHECKING:
    from soundbearing.archives.batch import locate_archive
    from soundbearing.audio.reading import open_audio
    from soundbearing.datasets import Dataset, Label
    from soundbearing.delays import tdoa
    from soundbearing.diagnostics.calibration import Calibration, calibrate
    from soundbearing.diagnostics.checking import check
    from soundbearing.diagnostics.findings import CheckReport, Fault
    from soundbearing.estimators.front_ends import subband_srp_phat
    from soundbearing.evaluation.comparison import evaluate
    from soundbearing.extraction.api import extract
    from soundbearing.geometry.array import MicArray
    from soundbearing.locator import Locator, locate
    from soundbearing.report.array_plot import plot_array
    from soundbearing.report.plots import plot
    from soundbearing.results import Detection, Result, Source, Step
    from soundbearing.simulation.rooms import Room, room_responses
    from soundbearing.simulation.scenes import Emitter, Scene, make_scene
    from soundbearing.simulation.simulator import Simulator
    from soundbearing.simulation.writing import simulate
    from soundbearing.stream import Stream

__version__ = "0.1.0"
__all__ = [
    "Calibration",
    "CheckReport",
    "Dataset",
    "Detection",
    "Emitter",
    "Fault",
    "InputError",
    "InputWarning",
    "Label",
    "Locator",
    "MicArray",
    "Result",
    "Room",
    "Scene",
    "Simulator",
    "Source",
    "Step",
    "Stream",
    "calibrate",
    "check",
    "evaluate",
    "extract",
    "locate",
    "locate_archive",
    "make_scene",
    "open_audio",
    "plot",
    "plot_array",
    "room_responses",
    "simulate",
    "subband_srp_phat",
    "tdoa",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "Calibration": "diagnostics.calibration",
    "CheckReport": "diagnostics.findings",
    "Dataset": "datasets",
    "Detection": "results",
    "Emitter": "simulation.scenes",
    "Fault": "diagnostics.findings",
    "Label": "datasets",
    "Locator": "locator",
    "MicArray": "geometry.array",
    "Result": "results",
    "Room": "simulation.rooms",
    "Scene": "simulation.scenes",
    "Simulator": "simulation.simulator",
    "Source": "results",
    "Step": "results",
    "Stream": "stream",
    "calibrate": "diagnostics.calibration",
    "check": "diagnostics.checking",
    "evaluate": "evaluation.comparison",
    "extract": "extraction.api",
    "locate": "locator",
    "locate_archive": "archives.batch",
    "make_scene": "simulation.scenes",
    "open_audio": "audio.reading",
    "plot": "report.plots",
    "plot_array": "report.array_plot",
    "room_responses": "simulation.rooms",
    "simulate": "simulation.writing",
    "subband_srp_phat": "estimators.front_ends",
    "tdoa": "delays",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
