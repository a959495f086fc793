// Feeds the plots, from a live run's events or from the recording that is embedded in the page.

const LINGER_S = 1.5; // a silent track stays this long, dimmed
const SILENT_SERVER_MS = 5000;
const SILENT_INPUT_MS = 2000;

function decodeFrame({ time, tracks, map, levels }, labelOf = (track) => track) {
  return {
    time,
    levels,
    map: Uint8Array.from(atob(map), (character) => character.charCodeAt(0)),
    tracks: tracks.map(([id, azimuth, elevation, confidence, level]) => (
      { label: labelOf(id), azimuth, elevation, bearing: azimuth ?? elevation, confidence, level }
    )),
  };
}

/** The latest detection of each track heard shortly before frames[index]. */
function recentTracks(frames, index) {
  const latest = new Map();
  for (let at = index; at >= 0 && frames[index].time - frames[at].time <= LINGER_S; at--) {
    for (const track of frames[at].tracks) {
      if (!latest.has(track.label)) latest.set(track.label, { ...track, sounding: index - at <= 1 });
    }
  }
  return [...latest.values()].sort((a, b) => a.label - b.label);
}

/** A function that asks for `draw` to run once before the next repaint. Resizing asks too. */
function scheduler(draw) {
  let pending = false;
  const request = () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      draw();
    });
  };
  const observer = new ResizeObserver(request);
  for (const canvas of document.querySelectorAll("canvas")) observer.observe(canvas);
  return request;
}

function followLive() {
  let run, events, lastMessage, lastFrame;
  let frames = [];

  const redraw = scheduler(() => {
    if (!run) return;
    const tracks = recentTracks(frames, frames.length - 1);
    const end = Math.max(frames.at(-1)?.time ?? 0, run.history);
    drawCompass(run, frames.at(-1), tracks);
    drawTimeline(run, frames, [end - run.history, end]);
    showLevels(run, frames.at(-1));
    showRows(tracks.map((track) => {
      const row = tableRow(track, `${signed(track.level)} dB`);
      row.classList.toggle("quiet", !track.sounding);
      return row;
    }));
    byId("count").textContent = `${tracks.filter((track) => track.sounding).length} sounding`;
  });

  function connect() {
    events?.close();
    events = new EventSource("events");
    lastMessage = performance.now();
    events.addEventListener("error", () => showStatus("lost", "Reconnecting"));
    events.addEventListener("run", (event) => {
      run = JSON.parse(event.data);
      frames = []; // the server sends its history again
      lastMessage = lastFrame = performance.now();
      showRun(run);
      showStatus("waiting", "Waiting for audio");
      redraw();
    });
    events.addEventListener("idle", () => {
      lastMessage = performance.now();
      if (lastMessage - lastFrame > SILENT_INPUT_MS + 1000 * run.step) showStatus("waiting", "Waiting for audio");
    });
    events.addEventListener("message", (event) => {
      const news = JSON.parse(event.data);
      lastMessage = lastFrame = performance.now();
      frames.push(...news.frames.map((frame) => decodeFrame(frame)));
      const oldest = frames.at(-1).time - run.history;
      frames = frames.filter((frame) => frame.time >= oldest);
      byId("dropped").textContent = news.dropped ? `${news.dropped.toFixed(1)} s of audio dropped` : "";
      showStatus("live", "Live");
      redraw();
    });
  }

  connect();
  // A browser retries a closed connection, but neither an error page nor one that has gone silent.
  setInterval(() => {
    if (performance.now() - lastMessage < SILENT_SERVER_MS) return;
    showStatus("lost", "Reconnecting");
    connect();
  }, 1000);
}

/** Stands in for an audio element on a page that has no audio. */
class SilentPlayer {
  paused = true;
  #position = 0;
  #since = 0;

  get currentTime() {
    return this.#position + (this.paused ? 0 : (performance.now() - this.#since) / 1000);
  }

  set currentTime(seconds) {
    this.#position = seconds;
    this.#since = performance.now();
  }

  async play() {
    this.#since = performance.now();
    this.paused = false;
  }

  pause() {
    this.#position = this.currentTime;
    this.paused = true;
  }
}

function reviewRecording(run) {
  // Tracks take their source's number and colour. One that is in no listed source gets 0.
  const sourceOf = new Map(run.sources.flatMap((source, index) => source.tracks.map((track) => [track, index + 1])));
  const frames = run.frames.map((frame) => decodeFrame(frame, (track) => sourceOf.get(track) ?? 0));
  const player = run.audio ? Object.assign(element("audio", ""), { src: run.audio }) : new SilentPlayer();
  let visible = [0, run.duration];
  let untouched;

  const redraw = scheduler(() => {
    if (player.currentTime >= run.duration) player.pause();
    const now = Math.min(player.currentTime, run.duration);
    const index = frames.findLastIndex((frame) => frame.time - run.step / 2 <= now + 1e-3);
    const tracks = recentTracks(frames, index);
    const span = Number(byId("span").value);
    const start = clamp(now - span / 2, 0, run.duration - span);
    visible = [start, start + span];
    drawCompass(run, frames[index], tracks);
    drawTimeline(run, frames, visible, now);
    showLevels(run, frames[index]);
    rows.forEach((row, at) => {
      row.classList.toggle("quiet", !tracks.some((track) => track.label === at + 1 && track.sounding));
    });
    byId("seek").value = now;
    byId("clock").textContent = `${clockText(now, 1)} / ${clockText(run.duration, 1)}`;
    byId("play").setAttribute("aria-label", player.paused ? "Play" : "Pause");
    if (!player.paused) setTimeout(redraw, 40);
  });

  function seek(seconds) {
    untouched = false;
    player.currentTime = clamp(seconds, 0, run.duration);
    redraw();
  }

  function togglePlay() {
    if (!player.paused) player.pause();
    else {
      if (untouched || player.currentTime >= run.duration - run.step / 2) seek(0);
      player.play().catch(redraw);
    }
    redraw();
  }

  const rows = run.sources.map((source, index) => {
    const row = tableRow({ ...source, label: index + 1 }, `${clockText(source.start, 1)}–${clockText(source.end, 1)}`);
    row.classList.add("seekable");
    row.addEventListener("click", () => seek(source.start));
    return row;
  });

  showRun(run);
  showRows(rows);
  showStatus("file", run.audio ? "Recording" : "Report");
  byId("list-title").textContent = "Sources";
  byId("last-column").textContent = "Heard";
  byId("count").textContent = `${rows.length} found`;
  byId("transport").hidden = false;
  byId("span").append(new Option("All", run.duration));
  for (const [text, seconds] of [["10 min", 600], ["1 min", 60], ["10 s", 10]]) {
    if (seconds < run.duration) byId("span").append(new Option(text, seconds));
  }
  byId("span").addEventListener("change", redraw);
  byId("seek").max = run.duration;
  byId("seek").addEventListener("input", (event) => seek(Number(event.target.value)));
  byId("timeline").addEventListener("click", (event) => seek(timeAt(event, visible)));
  byId("play").addEventListener("click", togglePlay);
  addEventListener("keydown", (event) => {
    if (event.code !== "Space" || event.target.matches("button, select")) return;
    event.preventDefault();
    togglePlay();
  });
  if (run.audio) {
    document.body.append(player);
    player.addEventListener("play", redraw);
    player.addEventListener("error", () => {
      showStatus("waiting", "Reconnecting");
      const position = player.currentTime;
      setTimeout(() => {
        player.load();
        seek(position);
      }, 1000);
    });
    player.addEventListener("loadedmetadata", () => showStatus("file", "Recording"));
  }
  // Open on the busiest moment, so that the compass has something to show. Playing then starts from 0.
  const weight = (frame) => frame.tracks.reduce((sum, track) => sum + track.confidence, 0);
  const busiest = frames.reduce((best, frame) => (weight(frame) > weight(best) ? frame : best), frames[0]);
  seek(busiest?.time ?? 0);
  untouched = true;
}

const recording = JSON.parse(byId("data").textContent);
if (recording) reviewRecording(recording);
else followLive();
