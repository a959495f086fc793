"""What the tracker and the summary must know about an estimator's maps."""

from typing import NamedTuple


class Habits(NamedTuple):
    """The defaults suit cautious scores that have no memory, such as SRP-PHAT's."""

    birth: float = 0.5  # the confidence that starts a track, or wakes one after a long pause
    keep: float = 0.3  # and the least that continues one
    likely: float = 0.5  # the least confidence of a source that is counted
    track_odds: float = 1.0  # how much likelier a peak is to be right if it continues a track
    lag_s: float = 0.0  # by which a peak trails a moving source
    rim_bias: float = 0.0  # by which low peaks lie too far out on a flat array's disc
    lasting_s: float = 0.0  # a source's confidence must last about this long, unless the audio ends first
