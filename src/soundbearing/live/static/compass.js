// The compass: the array from above, +x to the right, angles counter-clockwise.
// A vertical line array is seen from the side instead, and its angle is the elevation.

const HUB = 0.36; // share of the radius that holds the array

function drawCompass(run, frame, tracks) {
  const { context, width, height } = freshContext(byId("compass"));
  const radius = Math.min(width / 2 - 38, height / 2 - 22);
  if (radius < 20) return;
  context.translate(width / 2, height / 2);
  const at = (angle, share, pixels = 0) => {
    const [turn, reach] = [(angle * Math.PI) / 180, share * radius + pixels];
    return [reach * Math.cos(turn), -reach * Math.sin(turn)];
  };
  drawDial(context, run, radius, at);
  if (frame) drawMap(context, frame.map, radius, at);
  drawArray(context, run, radius);
  for (const track of tracks) drawTrack(context, track, at);
}

function drawDial(context, run, radius, at) {
  drawCircle(context, [0, 0], radius, { fill: theme.well, stroke: "#35425c" });
  if (run.shape === "line") {
    const facing = Math.atan2(-run.facing[1], run.facing[0]);
    context.beginPath();
    context.arc(0, 0, radius - 1, facing + Math.PI / 2, facing + (3 * Math.PI) / 2);
    paint(context, { fill: theme.card }); // the half that is never reported
  }
  for (const share of [1 / 3, 2 / 3]) {
    drawCircle(context, [0, 0], radius * (HUB + (1 - HUB) * share), { stroke: theme.line });
  }
  for (let angle = 0; angle < 360; angle += 5) {
    const major = angle % 30 === 0;
    if (major) drawLine(context, at(angle, HUB), at(angle, 1), theme.line);
    drawLine(context, at(angle, 1, major ? -8 : -4), at(angle, 1), major ? theme.muted : "#35425c");
    if (!major || (!run.hasAzimuth && angle > 90 && angle < 270)) continue;
    const label = degrees(run.hasAzimuth || angle <= 90 ? angle : angle - 360);
    const gap = 13 + 8 * Math.abs(Math.cos((angle * Math.PI) / 180));
    drawText(context, label, at(angle, 1, gap), { colour: angle % 90 ? theme.muted : theme.text });
  }
}

function drawMap(context, map, radius, at) {
  const glow = context.createRadialGradient(0, 0, radius * HUB, 0, 0, radius);
  glow.addColorStop(0, `${theme.accent}18`);
  glow.addColorStop(1, `${theme.accent}b0`);
  context.beginPath();
  map.forEach((value, bin) => context.lineTo(...at((360 * bin) / map.length, HUB + ((0.94 - HUB) * value) / 255)));
  context.closePath();
  paint(context, { fill: glow, stroke: theme.accent, width: 1.5 });
}

function drawArray(context, run, radius) {
  drawCircle(context, [0, 0], radius * HUB, { fill: theme.card, stroke: "#35425c" });
  const places = run.positions.map(([x, y, z]) => [x, run.hasAzimuth ? -y : -z]);
  const size = clamp((radius * (run.shape === "line" ? 0.25 : 0.5)) / places.length, 2, 8);
  const scale = (radius * HUB - size - 7) / Math.max(...places.map((place) => Math.hypot(...place)));
  drawCircle(context, [0, 0], 1.5, { fill: theme.muted });
  places.forEach(([x, y], mic) => {
    const centre = [x * scale, y * scale];
    drawCircle(context, centre, size, { fill: "#2c3850", stroke: theme.muted });
    if (size >= 6) drawText(context, run.channels[mic], centre, { colour: theme.text, font: "9.5px" });
  });
}

function drawTrack(context, track, at) {
  const colour = colourOf(track.label);
  const tip = at(track.bearing, 1, -17);
  context.globalAlpha = track.sounding ? 1 : 0.35;
  drawLine(context, at(track.bearing, HUB), tip, colour, 2);
  drawCircle(context, tip, 12 + 8 * track.confidence, { fill: `${colour}38` });
  drawCircle(context, tip, 12, { fill: colour });
  const font = `700 ${String(track.label).length > 2 ? 9 : 12}px`;
  drawText(context, track.label || "?", tip, { colour: theme.page, font });
  context.globalAlpha = 1;
}
