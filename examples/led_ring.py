"""Light the LED that points at the surest source.

    python examples/led_ring.py respeaker-usb-4                # the sound card
    python examples/led_ring.py respeaker-usb-4 meeting.wav    # a file, to try it without hardware

Replace `show` with your LED driver's call, or turn a servo to `azimuth_deg`.
"""

import argparse
from contextlib import suppress

import soundbearing as sb
from soundbearing.live import Listener, SoundCard

LEDS = 12  # LED 0 at azimuth 0, the rest counter-clockwise


def show(azimuth_deg: float) -> None:
    lit = round(azimuth_deg * LEDS / 360) % LEDS
    print("".join("O" if led == lit else "." for led in range(LEDS)), f"{azimuth_deg:3.0f}", flush=True)


def point_at_surest(detections: list[sb.Detection]) -> None:
    surest = max(detections, key=lambda found: found.confidence, default=None)
    if surest and surest.azimuth_deg is not None:
        show(surest.azimuth_deg)


def main() -> None:
    parser = argparse.ArgumentParser(description="Light the LED that points at the surest source.")
    parser.add_argument("array")
    parser.add_argument("audio", nargs="?")
    args = parser.parse_args()
    locator = sb.Locator(sb.MicArray.load(args.array), sources=1)
    if args.audio:
        for detection in locator.locate(args.audio).detections:
            point_at_surest([detection])
        return
    with suppress(KeyboardInterrupt), Listener(locator, SoundCard(locator.array)) as listener:
        for step in listener:
            point_at_surest(step.detections)


if __name__ == "__main__":
    main()
