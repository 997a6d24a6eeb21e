// Puts a clip's scores and fate into words. They come from mining/page/scores.py, in whole hundredths.

const NOTHING_RECALLED = "The pool has no window that shows the same hands moving, so there was nothing to compare.";

const isKept = (human) => human.fate === data.fates.kept;
const scoreText = (hundredths) => (hundredths / 100).toFixed(2);
const secondsText = (seconds) => `${Number(seconds.toFixed(2))} s`;

// A flag is set apart, so that it is easy to find and is not broken at its dashes.
function withFlagsMarked(text) {
  const parts = text.split(/(--\w+(?:=[\w.-]*\w)?)/);
  return parts.map((part) => (part.startsWith("--") ? make("code", {}, part) : part));
}

function verdictNode(human) {
  const quality = `quality ${scoreText(human.quality)}`;
  if (isKept(human)) return make("b", { class: "kept" }, `Kept, ${quality}`);
  return make("b", { class: "bad" }, `Rejected, ${quality}`);
}

// Why a clip went, and what its quality is made of.
function explanationNode(human) {
  const sentences = [];
  if (!isKept(human)) sentences.push(`Why: ${data.reasons[human.fate]}.`);
  if (human.flow !== null) sentences.push(`Motion ${scoreText(human.motion)}, flow ${scoreText(human.flow)}.`);
  if (human.fate === data.fates.unlike_motion) sentences.push(`It differs most in ${data.respects[human.respect]}.`);
  return make("p", { class: "explanation" }, withFlagsMarked(sentences.join(" ")));
}

function sourceNode(human) {
  const node = make("p", { class: "quiet" }, `${human.name}, frame ${human.frame}`);
  if (human.text) node.append(make("br"), human.text);
  return node;
}

function queryName(episode, step) {
  const start = Number((step / data.stepsPerSecond).toFixed(2));
  const end = (step + data.stepsPerQuery) / data.stepsPerSecond;
  return `Robot episode ${episode}, ${start}–${secondsText(end)}`;
}
