// With --like: what matches the target, and the target's episode beside each of the sources'.

const hasTarget = "target" in data;

const targetOf = (at) => (hasTarget ? data.target.nearest[at] : undefined); // Its position in the target's lists.

// It has no traces, and may have other cameras and another frame rate. It follows the same clock, in seconds.
class TargetPane {
  constructor(position) {
    const { name, index, videos } = data.target;
    const files = Object.entries(videos.files[position] ?? {});
    const videoIn = (file) => ({ url: `data:video/mp4;base64,${file}`, start: 0, step: 1 / data.fps, stride: 1 });
    const absent = `This footage is not in the page. It is episode ${index[position]} of ${name}.`;
    this.position = position;
    this.cameras = files.map(([camera, file]) => new CameraView(camera, videoIn(file), absent));

    const shown = files.length ? this.cameras.map((camera) => camera.node) : make("p", { class: "absent quiet" }, absent);
    const title = make("p", { class: "quiet pane-title" }, `Episode ${index[position]} of the target, ${name}`);
    this.node = make("div", { class: "pane target" }, title, make("div", { class: "cameras" }, shown));
  }

  follow(speed) {
    const wanted = data.target.keptFromSeconds[this.position] * data.fps + player.clock;
    const row = Math.max(0, Math.min(wanted, data.target.lastSeconds[this.position] * data.fps));
    for (const camera of this.cameras) camera.follow(row, row === wanted ? speed : 0);
  }
}

function showTarget() {
  $("likeness").hidden = !hasTarget;
  if (hasTarget) $("likeness").replaceChildren(...data.target.lines.map((line) => make("p", {}, line)));
}
