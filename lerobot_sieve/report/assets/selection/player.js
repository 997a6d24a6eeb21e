// Plays an episode, alone or beside its peer. One clock drives every video, scrubber and trace.
// The clock counts frames from each episode's first kept one, so that two episodes start their work together.

const player = {
  panes: [],
  clock: 0,
  first: 0, // The clock's range.
  last: 0,
  isPlaying: false,
  isOnScreen: true,
};

class Pane {
  constructor(at, heading) {
    this.at = at;
    const viewOf = (camera) => new CameraView(camera, videoOf(at, camera), whereabouts(at, camera));
    this.cameras = Object.keys(data.sources.cameras).map(viewOf);
    this.time = make("span", { class: "time" });
    this.cursor = make("i", { class: "cursor" });
    const range = { type: "range", min: player.first, max: player.last, step: 1 };
    this.scrubber = make("input", { ...range, "aria-label": `Time in episode ${indexOf(at)}` });
    this.scrubber.oninput = () => stopAt(Number(this.scrubber.value));

    const panels = tracePanels(at, data.keptFrom[at] + player.first, data.keptFrom[at] + player.last);
    const traces = make("div", { class: "traces", onpointerdown: scrub, onpointermove: scrub }, panels, this.cursor);
    const cameras = make("div", { class: "cameras" }, this.cameras.map((camera) => camera.node));
    const title = make("p", { class: "quiet pane-title" }, make("span", {}, heading), this.time);
    this.node = make("div", { class: "pane" }, title, cameras, this.scrubber, traces);
  }

  follow(speed) {
    const lastRow = Math.max(0, data.recordedLength[this.at] - 1);
    const wanted = data.keptFrom[this.at] + player.clock;
    const row = Math.max(0, Math.min(wanted, lastRow));
    for (const camera of this.cameras) camera.follow(row, row === wanted ? speed : 0);

    const text = `${secondsText(row)} · frame ${Math.floor(row)}`;
    this.time.textContent = text;
    this.scrubber.value = Math.floor(player.clock);
    this.scrubber.setAttribute("aria-valuetext", text);
    this.cursor.style.left = `${(100 * (player.clock - player.first)) / (player.last - player.first || 1)}%`;
  }
}

function scrub(event) {
  if (!event.buttons) return;
  const box = event.currentTarget.getBoundingClientRect();
  const share = (event.clientX - box.left) / box.width;
  stopAt(Math.round(player.first + share * (player.last - player.first)));
}

function setPlaying(isPlaying) {
  player.isPlaying = isPlaying;
  $("playing").firstChild.textContent = isPlaying ? "Pause " : "Play ";
}

function stopAt(clock) {
  setPlaying(false);
  player.clock = Math.max(player.first, Math.min(clock, player.last));
}

function stepFrames(count) {
  stopAt(Math.floor(player.clock) + count);
}

// `shown` lists each pane's episode and heading. `target` is the position of one of the target's to add, if any.
function showPanes(shown, target) {
  for (const pane of player.panes) pane.cameras.forEach((camera) => camera.close());
  player.first = Math.min(...shown.map(([at]) => -data.keptFrom[at]));
  player.last = Math.max(0, ...shown.map(([at]) => data.recordedLength[at] - 1 - data.keptFrom[at]));
  player.clock = Math.max(player.first, Math.min(player.clock, player.last));
  player.panes = shown.map(([at, heading]) => new Pane(at, heading));
  if (target !== undefined) player.panes.push(new TargetPane(target));
  $("panes").replaceChildren(...player.panes.map((pane) => pane.node));
  for (const pane of player.panes) pane.follow(0);
}

function startPlayer() {
  new IntersectionObserver((entries) => (player.isOnScreen = entries.at(-1).isIntersecting)).observe($("viewer"));
  let before = performance.now();
  function advance(now) {
    const speed = player.isPlaying && player.isOnScreen ? Number($("speed").value) : 0;
    player.clock += (speed * data.fps * Math.max(0, now - before)) / 1000;
    if (player.clock > player.last) player.clock = 0;
    before = now;
    for (const pane of player.panes) pane.follow(speed);
    requestAnimationFrame(advance);
  }
  requestAnimationFrame(advance);
}
