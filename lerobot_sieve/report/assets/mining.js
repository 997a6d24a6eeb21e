const MOMENTS = 11;
const queryCount = data.stages[0][1];

// Two views in the palm's frame: x, toward the fingers, is up in both. All of a row's drawings share one scale.
function handsDrawing(hands, bounds, ink) {
  const canvas = make("canvas", { width: 520, height: 250, role: "img", "aria-label": "The hand's trajectory" });
  const pen = canvas.getContext("2d"), panel = canvas.width / (2 * hands.length);
  const scale = 0.86 * Math.min(canvas.height / bounds.size[0], panel / Math.max(bounds.size[1], bounds.size[2]));
  const stroke = (points, width, style) => {
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...point));
    Object.assign(pen, { lineWidth: width, strokeStyle: style, lineCap: "round", lineJoin: "round" }).stroke();
  };
  return play(canvas, (now) => {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    hands.forEach((moments, hand) => [1, 2].forEach((axis) => {
      const spot = (point) => [panel * (2 * hand + axis - 0.5) + scale * (point[axis] - bounds.centre[axis]), canvas.height / 2 - scale * (point[0] - bounds.centre[0])];
      const [wrist, ...tips] = moments[now % MOMENTS].map(spot);
      stroke(moments.map(([start]) => spot(start)), 6, colour("before"));
      tips.forEach((tip, finger) => stroke([wrist, tip], finger ? 3 : 5, colour(finger ? ink : "fault")));
    }));
  });
}

function figureOf(entry, bounds, heading, ink) {
  const label = `${entry.name}, frame ${entry.frame}`;
  return make("figure", {},
    entry.strip && clip(entry.strip, MOMENTS, label),
    handsDrawing(entry.hands, bounds, ink),
    make("b", {}, heading),
    make("figcaption", {}, make("p", {}, label, make("br"), entry.text)));
}

function queryRow(query) {
  const points = [query, ...query.matches].flatMap((entry) => entry.hands.flat(2));
  const along = (pick) => [0, 1, 2].map((axis) => pick(...points.map((point) => point[axis])));
  const low = along(Math.min), high = along(Math.max);
  const bounds = { centre: low.map((value, axis) => (value + high[axis]) / 2), size: low.map((value, axis) => high[axis] - value + 1) };
  const scores = (match) => `Quality ${match.quality.toFixed(2)}${match.flow === null ? "" : ` · flow ${match.flow.toFixed(2)}`}`;
  return make("div", { class: "query card" },
    figureOf(query, bounds, "Robot", "ink"),
    query.matches.map((match) => figureOf(match, bounds, scores(match), "after")),
    !query.matches.length && make("p", { class: "bad" }, "No match was kept for this moment."));
}

$("headline").textContent = data.windows ? `${plural(data.windows, "human window")} mined` : "Nothing in the pool matches";
showTotals([
  [number(data.windows), `of the pool's ${number(data.poolWindows)} windows`],
  [percent(data.matchedQueries / queryCount), `of ${number(queryCount)} queries matched, at quality ${data.minQuality} or more`],
  [number(data.coverage.filter((task) => !task.covered).length), `of ${plural(data.taskCount, "task")} uncovered`],
  [number(data.pauses), "pauses not used as queries"],
]);
showBars("coverage", data.coverage.map(({ task, queries, matched, covered }) => (
  { label: task, before: queries, after: matched, isBad: !covered, note: `${number(matched)} of ${number(queries)}${covered ? "" : ", uncovered"}` })));
showBars("stages", data.stages.slice(1).map(([label, count]) => ({ label, before: 0, after: count, note: number(count) })));
$("uncovered-count").textContent = `${plural(data.uncoveredCount, "moment")} of the robot's motion with no match`;
$("uncovered").append(...data.uncovered.map((moment) => make("li", {}, `Episode ${moment.anchor_episode}, frames ${moment.first_frame}–${moment.last_frame}: ${moment.task}`)));
$("queries").append(...data.queries.map(queryRow));
