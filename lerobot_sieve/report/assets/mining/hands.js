// Draws a figure's `hands`. They are, for each hand and each frame, the wrist and then the fingertips from the thumb
// on, as [x, y, z] in the palm's first frame.

const FRAMES_PER_CLIP = 11; // The length of SHOWN_STEPS in page/gallery.py.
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
