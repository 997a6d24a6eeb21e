// The primitives, and what to record next. Their data comes from selection/page/lessons.py.

const LESSON_CLIP_FRAMES = 8; // As in selection/lessons/clips.py.
const LESSON_CURVE_TOP = 99; // As in selection/lessons/comparison.py.
const LESSON_CURVE_MARGIN = 4;

function primitiveName(primitive) {
  return data.primitiveNames[primitive];
}

// Examples

function lessonEpisodeButton(at, text) {
  return make("button", { type: "button", "aria-label": `Play episode ${indexOf(at)}`, onclick: () => openEpisode(at) }, text);
}

// An excerpt is {at, seconds}. It has no strip if there is no camera.
function lessonFigure(excerpt, strip, note = "") {
  const [start, end] = excerpt.seconds.map((seconds) => seconds.toFixed(1));
  const when = `${start} to ${end} s`;
  const name = `Episode ${indexOf(excerpt.at)}`;
  const caption = make("figcaption", {}, lessonEpisodeButton(excerpt.at, name), make("span", {}, note + when));
  return make("figure", {}, strip ? clip(strip, LESSON_CLIP_FRAMES, `${name}, ${when}`) : null, caption);
}

// What to record next

function lessonCurve(heights, className) {
  const points = heights.map((height, step) => `${step / (heights.length - 1)},${LESSON_CURVE_TOP - height}`);
  return make("polyline", { class: className, points: points.join(" ") });
}

function lessonCurvesFigure(curves) {
  const attributes = {
    viewBox: `0 ${-LESSON_CURVE_MARGIN} 1 ${LESSON_CURVE_TOP + 2 * LESSON_CURVE_MARGIN}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `Plot of ${curves.label} from start to end, in these episodes and in others`,
  };
  const usual = curves.usual.map((heights) => lessonCurve(heights, ""));
  const rare = curves.rare.map((heights) => lessonCurve(heights, "lesson-rare"));
  const keys = [make("span", { class: "key after" }, "these"), " ", make("span", { class: "key before" }, "others")];
  const caption = make("figcaption", {}, `From start to end, ${curves.label}: `, keys);
  return make("figure", { class: "lesson-curves" }, make("svg", attributes, usual, rare), caption);
}

function lessonGapCard(gap) {
  const isWholeDataset = gap.kind === "task" && data.toRecord.hasOwnInstructions;
  const title = isWholeDataset ? "A dataset with few episodes" : gap.title;
  const count = make("span", { class: "lesson-count" }, `record about ${number(gap.wanted - gap.sound)} more`);
  const task = isWholeDataset ? "The dataset" : `“${taskOf(gap.episodes[0]) || "(no task)"}”`;
  const noun = data.level ? "sound episode" : "episode";
  const isEstimate = gap.kind !== "task" && gap.sound > gap.episodes.length; // A large task is sampled.
  const stock = `${task} has ${isEstimate ? "about " : ""}${plural(gap.sound, noun)}${gap.kind === "task" ? "" : " like this"}.`;
  const buttons = gap.episodes.map((at) => lessonEpisodeButton(at, String(indexOf(at))));

  const figures = gap.examples.map((example) => lessonFigure(example, example.clip));
  if (gap.usual) figures.push(lessonFigure(gap.usual, gap.usual.clip, "A usual one, "));
  if (gap.curves) figures.push(lessonCurvesFigure(gap.curves));
  return make(
    "article",
    { class: "card lesson-card" },
    make("h3", {}, `${title}: `, count),
    make("p", {}, `${stock} ${gap.difference} ${gap.advice}`),
    gap.episodes.length > gap.examples.length && make("p", { class: "quiet lesson-episodes" }, "Episodes:", buttons),
    make("div", { class: "lesson-examples" }, figures),
  );
}

function lessonGapSummary({ gaps, gapCount, taskCount, comparedTaskCount }) {
  const sentences = [];
  if (!gapCount) sentences.push("Nothing is lacking, as far as these recordings show.");
  if (!gapCount && comparedTaskCount) sentences.push("No task is thin, and no start, place or way of doing one is rare.");
  if (gaps.length < gapCount) sentences.push(`These are ${gaps.length} of ${plural(gapCount, "gap")}, the thinnest first.`);
  if (!comparedTaskCount) {
    sentences.push("Rare ways were not looked for, since that takes the arm's motion in 15 episodes of one task.");
  } else if (comparedTaskCount < taskCount) {
    sentences.push(`Rare ways were looked for in the largest ${number(comparedTaskCount)} of ${plural(taskCount, "task")}.`);
  }
  if (gapCount && !data.level) sentences.push("This method finds no faults, so watch the examples before you record more.");
  return sentences.join(" ");
}

function showLessonGaps() {
  $("next-summary").textContent = lessonGapSummary(data.toRecord);
  $("next").replaceChildren(...data.toRecord.gaps.map(lessonGapCard));
}

// Primitives

// By primitive: how many episodes hold it, and how many of those have a fault.
function lessonPrimitiveUses() {
  const uses = new Map();
  for (const at of everyone) {
    for (const primitive of new Set(patternOf(at))) {
      if (!uses.has(primitive)) uses.set(primitive, { episodes: 0, faulty: 0 });
      const use = uses.get(primitive);
      use.episodes += 1;
      if (hasFault(at)) use.faulty += 1;
    }
  }
  return uses;
}

function lessonPrimitiveCard({ primitive, meaning, examples }, use) {
  let note = `${meaning} In ${plural(use.episodes, "episode")}`;
  if (use.faulty) note += `, ${number(use.faulty)} with a fault`;
  const stripOf = (example) => data.clips.find(([shown, at]) => shown === primitive && at === example.at)?.[2];
  return make(
    "article",
    { class: "card lesson-card" },
    make("h3", {}, primitiveName(primitive)),
    make("p", { class: "quiet" }, `${note}.`),
    make("div", { class: "lesson-examples" }, examples.map((example) => lessonFigure(example, stripOf(example)))),
  );
}

function showLessonPrimitives() {
  const uses = lessonPrimitiveUses();
  const shown = data.picturedPrimitives;
  const where = data.grippers.length ? `where these flip: ${data.grippers.join(", ")}` : "at pauses";
  let found = plural(uses.size, "primitive");
  if (shown.length < uses.size) found += `, of which these are the ${shown.length} commonest`;
  let text = `Episodes were cut ${where}. The segments fall into ${found}.`;
  if (data.unreadHands) text += " Where open could not be told from closed, the names say only what the arm does.";
  $("cutting").textContent = text;
  $("primitives").replaceChildren(...shown.map((entry) => lessonPrimitiveCard(entry, uses.get(entry.primitive))));
}

function showLessons() {
  showLessonGaps();
  showLessonPrimitives();
}
