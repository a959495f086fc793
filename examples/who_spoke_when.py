"""How long was each source heard, and when? The `# %%` lines make cells in Jupyter and VS Code.

python examples/who_spoke_when.py respeaker-usb-4 meeting.wav    # writes who_spoke_when.png
"""

# %% Locate. In a notebook, put the two names here.
import sys

import matplotlib.pyplot as plt

import soundbearing as sb

array, audio = sys.argv[1:]
result = sb.locate(audio, array)

# %% A source may have had several tracks.
heard = [[found for found in result.detections if found.track in source.tracks] for source in result.sources]
for source, detections in zip(result.sources, heard, strict=True):
    seconds = len({found.time_s for found in detections}) * result.step_s
    print(f"azimuth {source.azimuth_deg:.0f}: {seconds:.1f} s of {result.duration_s:.1f} s")

# %% Plot direction against time.
figure, axes = plt.subplots(figsize=(9, 3.5), layout="constrained")
for detections in heard:
    axes.scatter([found.time_s for found in detections], [found.azimuth_deg for found in detections], s=8)
axes.set(xlabel="time (s)", ylabel="azimuth (degrees)", xlim=(0, result.duration_s), ylim=(0, 360))
figure.savefig("who_spoke_when.png", dpi=150)
