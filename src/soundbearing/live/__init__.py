"""Listening to a live array, and showing results in a browser."""

from soundbearing.live.capture import PcmPipe
from soundbearing.live.listener import Listener
from soundbearing.live.soundcard import SoundCard

__all__ = ["Listener", "PcmPipe", "SoundCard"]
