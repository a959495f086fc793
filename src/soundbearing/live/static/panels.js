// The parts of the page that are text. Names come from users, so they only ever go into textContent.

const METER_FLOOR_DB = -80;
const METER_HOT_DB = -6;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function bar(share) {
  const node = element("span", "bar");
  node.style.setProperty("--fill", `${100 * clamp(share, 0, 1)}%`);
  return node;
}

function showRun(run) {
  document.title = `${run.name} · soundbearing`;
  byId("name").textContent = run.name;
  byId("array").textContent = `${run.array} · ${run.positions.length} microphones`;
  byId("ambiguity").textContent = run.ambiguity ?? "";
  byId("compass-hint").textContent = run.hasAzimuth ? "from above, 0° is +x" : "from the side";
  byId("timeline-title").textContent = `${run.hasAzimuth ? "Azimuth" : "Elevation"} over time`;
}

function showStatus(state, text) {
  byId("status").dataset.state = state;
  if (byId("status").textContent !== text) byId("status").textContent = text;
}

/** The table row of a track or a source. */
function tableRow({ label, azimuth, elevation, confidence }, lastCell) {
  const cell = (className, ...children) => element("td", "", element("span", className, ...children));
  const row = element(
    "tr",
    "",
    cell("badge", label),
    cell("azimuth", degrees(azimuth === null ? null : Math.round(azimuth) % 360)),
    cell("elevation", degrees(elevation)),
    cell("confidence", bar(confidence), confidence.toFixed(2)),
    cell("", lastCell),
  );
  row.style.setProperty("--colour", colourOf(label));
  return row;
}

function showRows(rows) {
  byId("tracks").replaceChildren(...rows);
  byId("empty").hidden = rows.length > 0;
}

function showLevels(run, frame) {
  const meters = run.channels.map((channel, mic) => {
    const level = frame?.levels[mic] ?? -Infinity;
    return element(
      "div",
      level > METER_HOT_DB ? "meter hot" : "meter",
      element("span", "", channel),
      bar(1 - level / METER_FLOOR_DB),
      element("span", "", frame ? signed(level) : "–"),
    );
  });
  byId("levels").replaceChildren(...meters);
}
