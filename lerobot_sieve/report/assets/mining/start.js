// Draws the `data` of mining/page.py. A figure is a query or one of its matches. Its `hands` are, for each hand and
// each frame, the wrist and then the fingertips from the thumb on, as [x, y, z] in the palm's first frame.

const FRAMES_PER_CLIP = 11; // The length of SHOWN_STEPS in page.py.
const DRAWING_WIDTH = 520;
const DRAWING_HEIGHT = 250;
const FILLED_SHARE = 0.86; // Of a panel, which leaves a margin.
const PATH_WIDTH = 6;
const THUMB_WIDTH = 5;
const FINGER_WIDTH = 3;
// Each hand gets two panels. In both, x is up, toward the fingers. One has y across, and the other z.
const UP_AXIS = 0;
const ACROSS_AXES = [1, 2];

// The centre and the size of the box that holds every point of these figures, along each axis.
function boundsOf(figures) {
  const points = figures.flatMap((figure) => figure.hands.flat(2));
  const centre = [];
  const size = [];
  for (const axis of [UP_AXIS, ...ACROSS_AXES]) {
    const values = points.map((point) => point[axis]);
    const low = Math.min(...values);
    const high = Math.max(...values);
    centre[axis] = (low + high) / 2;
    size[axis] = high - low + 1;
  }
  return { centre, size };
}

// Each panel has the frames of its hand, and `place`, which gives a point's [x, y] on the canvas.
function panelsOf(hands, bounds) {
  const width = DRAWING_WIDTH / (ACROSS_AXES.length * hands.length);
  const widest = Math.max(...ACROSS_AXES.map((axis) => bounds.size[axis]));
  const scale = FILLED_SHARE * Math.min(DRAWING_HEIGHT / bounds.size[UP_AXIS], width / widest);
  const offset = (point, axis) => scale * (point[axis] - bounds.centre[axis]);
  const panels = [];
  for (const frames of hands) {
    for (const acrossAxis of ACROSS_AXES) {
      const middle = width * (panels.length + 0.5);
      const place = (point) => [middle + offset(point, acrossAxis), DRAWING_HEIGHT / 2 - offset(point, UP_AXIS)];
      panels.push({ frames, place });
    }
  }
  return panels;
}

function drawLine(pen, points, width, colourName) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.lineWidth = width;
  pen.lineCap = "round";
  pen.lineJoin = "round";
  pen.strokeStyle = colour(colourName);
  pen.stroke();
}

function drawPanel(pen, panel, frame, fingerColour) {
  const wristPath = panel.frames.map(([wrist]) => panel.place(wrist));
  drawLine(pen, wristPath, PATH_WIDTH, "before");
  const [wrist, thumb, ...fingers] = panel.frames[frame].map(panel.place);
  drawLine(pen, [wrist, thumb], THUMB_WIDTH, "fault");
  for (const tip of fingers) drawLine(pen, [wrist, tip], FINGER_WIDTH, fingerColour);
}

function handsDrawing(hands, bounds, fingerColour) {
  const attributes = { width: DRAWING_WIDTH, height: DRAWING_HEIGHT, role: "img", "aria-label": "The hand's trajectory" };
  const canvas = make("canvas", attributes);
  const pen = canvas.getContext("2d");
  const panels = panelsOf(hands, bounds);
  return play(canvas, (now) => {
    pen.clearRect(0, 0, DRAWING_WIDTH, DRAWING_HEIGHT);
    for (const panel of panels) drawPanel(pen, panel, now % FRAMES_PER_CLIP, fingerColour);
  });
}

function figureNode(figure, bounds, heading, fingerColour) {
  const label = `${figure.name}, frame ${figure.frame}`;
  const node = make("figure");
  if (figure.strip) node.append(clip(figure.strip, FRAMES_PER_CLIP, label));
  node.append(handsDrawing(figure.hands, bounds, fingerColour));
  node.append(make("b", {}, heading));
  node.append(make("figcaption", {}, make("p", {}, label, make("br"), figure.text)));
  return node;
}

function scoresOf(match) {
  const quality = `Quality ${match.quality.toFixed(2)}`;
  if (match.flow === null) return quality;
  return `${quality} · flow ${match.flow.toFixed(2)}`;
}

// All the drawings of a row share one scale.
function queryRow(query) {
  const bounds = boundsOf([query, ...query.matches]);
  const row = make("div", { class: "query card" }, figureNode(query, bounds, "Robot", "ink"));
  for (const match of query.matches) row.append(figureNode(match, bounds, scoresOf(match), "after"));
  if (!query.matches.length) row.append(make("p", { class: "bad" }, "No match was kept for this query."));
  return row;
}

function showSummary(queryCount) {
  $("headline").textContent = "Nothing in the pool matches";
  if (data.windows) $("headline").textContent = `${plural(data.windows, "human window")} mined`;
  const matchedShare = data.matchedQueries / queryCount;
  const uncoveredTasks = data.coverage.filter((task) => !task.covered);
  showTotals([
    [number(data.windows), `of the pool's ${number(data.poolWindows)} windows`],
    [percent(matchedShare), `of ${number(queryCount)} queries matched, at quality ${data.minQuality} or more`],
    [number(uncoveredTasks.length), `of ${plural(data.taskCount, "task")} uncovered`],
    [number(data.pauses), "pauses not used as queries"],
  ]);
}

function coverageBar({ task, queries, matched, covered }) {
  let note = `${number(matched)} of ${number(queries)}`;
  if (!covered) note += ", uncovered";
  return { label: task, before: queries, after: matched, isBad: !covered, note };
}

function stageBar([label, count]) {
  return { label, before: 0, after: count, note: number(count) };
}

function showUnmatchedStretches() {
  const noun = data.unmatchedCount === 1 ? "stretch" : "stretches";
  $("unmatched-count").textContent = `${number(data.unmatchedCount)} unmatched ${noun} of the robot's motion`;
  for (const stretch of data.unmatched) {
    const frames = `frames ${stretch.first_frame}–${stretch.last_frame}`;
    $("unmatched").append(make("li", {}, `Robot episode ${stretch.anchor_episode}, ${frames}: ${stretch.task}`));
  }
}

const [[, queryCount], ...stages] = data.stages;
showSummary(queryCount);
showBars("coverage", data.coverage.map(coverageBar));
showBars("stages", stages.map(stageBar));
showUnmatchedStretches();
$("queries").append(...data.queries.map(queryRow));
