"""Small recordings on disk with known directions, and a way to run the command as a process."""

import subprocess
import sys

import numpy as np
import soundfile
from scenes import RATE, noise, plane_wave, ring, with_hiss

RING = "circle:6:0.05"
QUICK = ["--array", RING, "--method", "srp-phat"]
COMMAND = [sys.executable, "-m", "soundbearing"]


def sound_from(azimuth_deg, seconds=1.0):
    return with_hiss(plane_wave(noise(seconds), ring(), azimuth_deg, 20))


def save(path, azimuth_deg, seconds=1.0):
    """A recording of noise from one direction; None is silence."""
    path.parent.mkdir(parents=True, exist_ok=True)
    silence = np.zeros((round(seconds * RATE), 6))
    soundfile.write(path, silence if azimuth_deg is None else sound_from(azimuth_deg, seconds), RATE)
    return path


def start(*args, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, args)], **pipes | options)
