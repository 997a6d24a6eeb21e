// The paper's diagnostics: patterns, transitions, the map and the choice of K.

// These were chosen by hand, for the layout.
const SHOWN_BARS = 12;
const MAP_MARGIN = 24;

const MAP_SIZE = 1000; // As in selection/page/structure.py.

// The shares of patterns and of transitions, before and after

function transitionsOf(pattern) {
  if (pattern.length === 1) return [`${spelled(pattern)} → end`];
  return pattern.slice(1).map((next, step) => spelled([pattern[step], next]));
}

// Each episode counts once for each label of its bucket.
function sharesByLabel(labelsOfBucket, episodesInBucket) {
  const counts = new Map();
  let countInAll = 0;
  for (const [bucket, episodes] of episodesInBucket.entries()) {
    if (!episodes) continue;
    for (const label of labelsOfBucket[bucket]) {
      counts.set(label, (counts.get(label) ?? 0) + episodes);
      countInAll += episodes;
    }
  }
  for (const [label, count] of counts) counts.set(label, count / countInAll);
  return counts;
}

function shareChart(id, labelsOfBucket) {
  const sharesBefore = sharesByLabel(labelsOfBucket, inBucket);
  const commonestFirst = [...sharesBefore.keys()].sort((a, b) => sharesBefore.get(b) - sharesBefore.get(a));
  return { id, labelsOfBucket, sharesBefore, shownLabels: commonestFirst.slice(0, SHOWN_BARS) };
}

const shareCharts = [
  shareChart("patterns", patterns.map((pattern) => [spelled(pattern)])),
  shareChart("transitions", patterns.map(transitionsOf)),
];

function showShares(chart) {
  const sharesAfter = sharesByLabel(chart.labelsOfBucket, cut.keptInBucket);
  const bars = chart.shownLabels.map((label) => {
    const before = chart.sharesBefore.get(label);
    const after = sharesAfter.get(label) ?? 0;
    return { label, before, after, note: `${percent(before)} → ${percent(after)}` };
  });
  showBars(chart.id, bars, true);
}

// The map

function dotsOnMap() {
  const { width, height } = $("map");
  return data.map.map(([at, x, y = MAP_SIZE / 2]) => ({
    at,
    x: MAP_MARGIN + (x / MAP_SIZE) * (width - 2 * MAP_MARGIN),
    y: MAP_MARGIN + (y / MAP_SIZE) * (height - 2 * MAP_MARGIN),
  }));
}

const mapDots = isDescribed ? dotsOnMap() : [];

function dotColourName(at) {
  if (cut.isKept[at]) return "after";
  return hasFault(at) ? "fault" : "before";
}

function showMap() {
  const canvas = $("map");
  const pen = canvas.getContext("2d");
  const radius = Math.max(2, Math.min(9, 110 / Math.sqrt(mapDots.length))); // Smaller where there are many.
  pen.clearRect(0, 0, canvas.width, canvas.height);
  // The kept episodes are drawn last, so that nothing hides them.
  for (const name of ["before", "fault", "after"]) {
    pen.fillStyle = colour(name);
    for (const dot of mapDots) {
      if (dotColourName(dot.at) !== name) continue;
      pen.beginPath();
      pen.arc(dot.x, dot.y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

function findClickedDot(event) {
  const scale = $("map").width / $("map").clientWidth;
  const gapTo = (dot) => Math.hypot(dot.x - event.offsetX * scale, dot.y - event.offsetY * scale);
  let nearest = mapDots[0];
  for (const dot of mapDots) {
    if (gapTo(dot) < gapTo(nearest)) nearest = dot;
  }
  openEpisode(nearest.at);
}

// The choice of K

function showKCurve() {
  const ks = data.kCurve.map(([k]) => k);
  const scores = data.kCurve.map(([, score]) => score);
  const bestScore = Math.max(...scores);
  const bestK = ks[scores.indexOf(bestScore)];
  const firstK = ks[0];
  const lastK = ks.at(-1);

  // In a picture of 520 by 280, whose axes meet at (44, 250).
  const xOf = (k) => 44 + (456 * (k - firstK)) / (lastK - firstK || 1);
  const yOf = (score) => 250 - (215 * score) / largest(scores);
  const label = (text, x, y, anchor) => make("text", { x, y, "text-anchor": anchor }, text);

  const axes = make("polyline", { points: "44,20 44,250 505,250", fill: "none", stroke: "var(--line)" });
  const points = data.kCurve.map(([k, score]) => `${xOf(k)},${yOf(score)}`).join(" ");
  const curve = make("polyline", { points, fill: "none", stroke: "var(--after)", "stroke-width": 2 });
  const peak = make("circle", { cx: xOf(bestK), cy: yOf(bestScore), r: 5, fill: "var(--after)" });
  const peakLabel = label(`K = ${bestK}`, xOf(bestK), yOf(bestScore) - 12, "middle");
  const kLabels = [firstK, lastK].map((k) => label(k, xOf(k), 268, "middle"));
  const scoreLabels = [0, bestScore].map((score) => label(score.toFixed(1), 38, yOf(score) + 4, "end"));
  const attributes = { viewBox: "0 0 520 280", role: "img", "aria-label": `K = ${bestK} scored highest` };
  $("k-curve").append(make("svg", attributes, axes, curve, peak, peakLabel, kLabels, scoreLabels));
}
