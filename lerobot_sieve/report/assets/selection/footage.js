// One camera of one episode: a video in the page, or else the source's own file, or else a note of where that is.

const INDEX_MARK = "\n"; // As in selection/page/videos.py.
const MAX_DRIFT_SECONDS = 0.15; // A playing video that is further off is sent to its place. Chosen by hand.
// Chromium can leave the old picture up after a seek that comes just as a video starts, so each is made twice.
const REPEAT_SEEK_MILLISECONDS = 200;

function sourceFile(at, camera) {
  const places = data.sources.cameras[camera];
  return places?.files[places.file[at]].replaceAll(INDEX_MARK, String(data.index[at]).padStart(6, "0"));
}

// `start` is the time of the first row's frame, and `step` the seconds to the next. Each picture is for `stride` rows.
function videoOf(at, camera) {
  const embedded = data.videos?.files[at]?.[camera];
  if (embedded) {
    return { url: `data:video/mp4;base64,${embedded}`, start: 0, step: 1 / data.fps, stride: data.videos.stride };
  }
  const places = data.sources.cameras[camera];
  const start = places?.starts[at] ?? null;
  if (start === null) return undefined;
  const path = sourceFile(at, camera).split("/").map(encodeURIComponent).join("/");
  return { url: `${data.sources.homes[sourceOf(at)].url}/${path}`, start, step: places.steps[at] ?? 1 / data.fps, stride: 1 };
}

function whereabouts(at, camera) {
  const { folder, repo } = data.sources.homes[sourceOf(at)];
  const file = sourceFile(at, camera);
  const home = repo ? `${repo} on the Hub` : (folder ?? "the source");
  if (!file) return `This footage is not in the page. It is in ${home}.`;
  const start = data.sources.cameras[camera].starts[at];
  const time = start ? `, from ${start.toFixed(1)} s` : "";
  return `This footage is not in the page, and the browser cannot play its file: ${file}${time}, in ${home}.`;
}

class CameraView {
  constructor(camera, source, textIfAbsent) {
    const note = make("p", { class: "absent quiet" }, textIfAbsent);
    this.source = source;
    this.video = null;
    this.repeatAt = Infinity;
    if (this.source) {
      this.video = make("video", { src: this.source.url, playsinline: "", "aria-label": camera });
      this.video.muted = true;
      const giveUp = () => this.video.replaceWith(note);
      this.video.onerror = giveUp;
      this.video.onloadedmetadata = () => this.video.videoWidth || giveUp(); // A file with sound can load unseen.
    }
    this.node = make("figure", {}, this.video ?? note, make("figcaption", {}, camera));
  }

  // `speed` is 0 for a still.
  follow(row, speed) {
    const video = this.video;
    // A seek before the first picture has come can leave that picture on the screen.
    if (!video || video.readyState < video.HAVE_CURRENT_DATA || video.seeking) return;
    const { start, step, stride } = this.source;
    if (speed) {
      const time = start + row * step;
      video.playbackRate = speed * step * data.fps;
      if (Math.abs(video.currentTime - time) > MAX_DRIFT_SECONDS * speed) video.currentTime = time;
      if (video.paused && !video.ended) video.play().catch(() => {}); // It is refused if a pause overtakes it.
      return;
    }
    // A little past the frame's own time, so that rounding never shows the frame before.
    const time = start + (Math.floor(row / stride) * stride + 0.25) * step;
    video.pause();
    if (Math.abs(video.currentTime - time) > step / 10) {
      video.currentTime = time;
      this.repeatAt = performance.now() + REPEAT_SEEK_MILLISECONDS;
    } else if (performance.now() > this.repeatAt) {
      video.currentTime = time + step / 20;
      this.repeatAt = Infinity;
    }
  }

  // Frees its decoder, of which a browser has few.
  close() {
    this.video?.removeAttribute("src");
    this.video?.load();
  }
}
