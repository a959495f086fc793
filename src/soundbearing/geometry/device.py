"""What is known of a device beyond its geometry."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Device:
    description: str
    channel_count: int  # of the device's recordings, microphones or not
    channel_advice: str  # shown when audio has another number of channels
    zero: str  # where azimuth 0 points
    source: str  # of the coordinates
    checked: bool  # on real audio
    note: str = ""  # a known trap
    on_a_body: bool = False  # a sphere or head between the microphones lengthens their delays
    overruled: tuple[int, ...] | None = None  # its microphones' channels, once the user has given others
