// Direction against time: the maps as a heat image, the detections as dots.

const MARGIN = { left: 40, right: 6, top: 7, bottom: 20 };
const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];

/** The angles at the bottom and top of the plot. A line array reports only the half that it faces. */
function angleRange(run) {
  if (run.shape !== "line") return [0, 360];
  const facing = Math.round((Math.atan2(run.facing[1], run.facing[0]) * 180) / Math.PI);
  return [facing - 90, facing + 90];
}

/** The time under a pointer, given the times at the plot's edges. */
function timeAt(event, [start, end]) {
  const width = byId("timeline").clientWidth - MARGIN.left - MARGIN.right;
  return start + (end - start) * clamp((event.offsetX - MARGIN.left) / width, 0, 1);
}

function drawTimeline(run, frames, [start, end], playhead = null) {
  const { context, width, height } = freshContext(byId("timeline"));
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  if (right - left < 10 || bottom - top < 10) return;
  const [low, high] = angleRange(run);
  const x = (time) => left + ((right - left) * (time - start)) / (end - start);
  const y = (angle) => bottom - ((bottom - top) * (angle - low)) / (high - low);
  const inRange = (angle) => (run.shape === "line" ? ((angle - low + 450) % 360) + low - 90 : angle);
  const shown = frames.filter((frame) => frame.time > start - run.step && frame.time < end + run.step);

  context.fillStyle = theme.well;
  context.fillRect(left, top, right - left, bottom - top);
  const heat = heatImage(run, shown, [start, end], Math.round(right - left));
  context.drawImage(heat, left, top, right - left, bottom - top);

  const angleTick = (high - low) / 4;
  for (let angle = Math.ceil(low / angleTick) * angleTick; angle <= high; angle += angleTick) {
    drawLine(context, [left, y(angle)], [right, y(angle)], "#ffffff14");
    const label = run.hasAzimuth && angle < 0 ? angle + 360 : angle;
    drawText(context, degrees(label), [left - 7, y(angle)], { align: "right" });
  }
  const tick = TICKS_S.find((seconds) => x(seconds) - x(0) >= 70) ?? end - start;
  for (let count = Math.max(0, Math.ceil(start / tick)); count * tick <= end; count++) {
    const place = x(count * tick);
    drawLine(context, [place, top], [place, bottom], "#ffffff0d");
    if (place < right - 14) drawText(context, clockText(count * tick, tick < 1 ? 1 : 0), [place, bottom + 12]);
  }

  const dot = clamp(x(run.step) - x(0), 1.6, 2.6);
  for (const frame of shown) {
    if (frame.time < start || frame.time > end) continue;
    for (const track of frame.tracks) {
      drawCircle(context, [x(frame.time), y(inRange(track.bearing))], dot, { fill: colourOf(track.label) });
    }
  }
  if (playhead !== null) drawLine(context, [x(playhead), top], [x(playhead), bottom], theme.text, 1.5);
}

/** One column per pixel, holding the peak of the maps that it covers. */
function heatImage(run, frames, [start, end], columns) {
  const [low, high] = angleRange(run);
  const bins = frames[0]?.map.length ?? 4;
  const rows = (bins * (high - low)) / 360;
  const binOfRow = Array.from({ length: rows }, (_, row) => (Math.round((high * bins) / 360) - row + bins) % bins);
  const image = new ImageData(columns, rows);
  const column = (time) => (columns * (time - start)) / (end - start);
  const colour = [1, 3, 5].map((at) => parseInt(theme.accent.trim().slice(at, at + 2), 16));
  new Uint32Array(image.data.buffer).fill(new Uint32Array(Uint8Array.of(...colour, 0).buffer)[0]);
  for (const frame of frames) {
    const first = Math.max(0, Math.floor(column(frame.time - run.step / 2)));
    const last = Math.min(columns, Math.ceil(column(frame.time + run.step / 2)));
    for (let row = 0; row < rows; row++) {
      const opacity = 150 * (frame.map[binOfRow[row]] / 255) ** 1.5;
      for (let at = 4 * (row * columns + first) + 3; at < 4 * (row * columns + last); at += 4) {
        if (opacity > image.data[at]) image.data[at] = opacity;
      }
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
