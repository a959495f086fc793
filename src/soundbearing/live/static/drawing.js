// Colours, number formats and canvas helpers that the plots share.

const TRACK_COLOURS = ["#ffb454", "#ff7ab8", "#5fd99a", "#b79cff", "#f2e863", "#ff8266", "#7de8e0", "#c8d3e6"];
const pageStyle = getComputedStyle(document.body);
const theme = Object.fromEntries(
  ["page", "card", "well", "line", "text", "muted", "accent"].map((name) => [name, pageStyle.getPropertyValue(`--${name}`)]),
);

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const colourOf = (number) => TRACK_COLOURS.at((number - 1) % TRACK_COLOURS.length);
const signed = (value) => String(Math.round(value) + 0).replace("-", "−");
const degrees = (value) => (value === null ? "–" : `${signed(value)}°`);

function clockText(seconds, digits = 0) {
  const rounded = Number(seconds.toFixed(digits));
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** A cleared context that draws in CSS pixels at the screen's resolution. */
function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  context.lineJoin = "round";
  return { context, width, height };
}

function drawText(context, text, [x, y], { colour = theme.muted, align = "center", font = "11px" } = {}) {
  context.font = `${font} ${pageStyle.fontFamily}`;
  context.fillStyle = colour;
  context.textAlign = align;
  context.fillText(text, x, y);
}

function drawLine(context, from, to, colour, width = 1) {
  context.beginPath();
  context.moveTo(...from);
  context.lineTo(...to);
  paint(context, { stroke: colour, width });
}

function drawCircle(context, [x, y], radius, style) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  paint(context, style);
}

function paint(context, { fill, stroke, width = 1 }) {
  if (fill) {
    context.fillStyle = fill;
    context.fill("evenodd");
  }
  if (stroke) {
    context.strokeStyle = stroke;
    context.lineWidth = width;
    context.stroke();
  }
}
