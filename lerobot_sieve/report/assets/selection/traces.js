// An episode's traces, from selection/page/traces.py. Across runs its frames, and up runs a byte.

const TRACE_TOP = 255;
const GOLDEN_ANGLE = 137.5; // Hues this far apart stay distinct, however many there are.

function band(name, start, end) {
  if (end <= start) return null;
  return make("rect", { class: name, x: start, width: end - start, y: 0, height: TRACE_TOP });
}

function upright(name, frame) {
  return make("line", { class: name, x1: frame, x2: frame, y1: 0, y2: TRACE_TOP });
}

function marksOf(at) {
  const keptTo = data.keptFrom[at] + data.length[at];
  const marks = [band("recorded", 0, data.recordedLength[at])];
  marks.push(band("trimmed", 0, data.keptFrom[at]), band("trimmed", keptTo, data.recordedLength[at]));
  const verdict = verdictOf(at);
  if (verdict) marks.push(band("verdict", verdict.start, verdict.end), upright("verdict", verdict.start));
  for (const frame of data.pictured?.[at]?.cuts ?? []) marks.push(upright("cut", frame));
  return marks;
}

function lineStyle(panel, line) {
  if (panel.isHand) return { class: line === 0 ? "commanded" : "measured" };
  return { stroke: `hsl(${210 + line * GOLDEN_ANGLE} 60% 52%)` };
}

function linesOf(panel) {
  const heights = Uint8Array.from(atob(panel.points), (character) => character.charCodeAt(0));
  const count = heights.length / panel.lines;
  const frameOf = (point) => panel.start + (point * (panel.frames - 1)) / (count - 1 || 1);
  return Array.from({ length: panel.lines }, (_, line) => {
    const own = heights.subarray(line * count, (line + 1) * count);
    const points = Array.from(own, (height, point) => `${frameOf(point)},${TRACE_TOP - height}`);
    return make("polyline", { points: points.join(" "), ...lineStyle(panel, line) });
  });
}

// The panels show the frames from `first` to `last`, which can reach past the episode's own.
function tracePanels(at, first, last) {
  const panels = data.traces[at]?.length ? data.traces[at] : [{ name: "no traces in the page", points: "", lines: 0 }];
  const frame = { viewBox: `${first} 0 ${last - first || 1} ${TRACE_TOP}`, preserveAspectRatio: "none", role: "img" };
  return panels.map((panel) => {
    const name = panel.isHand ? `hand: ${panel.name}` : panel.name;
    const drawing = make("svg", { ...frame, "aria-label": name }, marksOf(at), linesOf(panel));
    return make("div", { class: panel.isHand ? "trace hand" : "trace" }, make("span", {}, name), drawing);
  });
}
