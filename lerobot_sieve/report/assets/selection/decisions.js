// What the reader has chosen, and which episodes that keeps. The rule is that of selection/budget.py.

const STORAGE_KEY = `lerobot-sieve:${data.id}`;

let budget; // A number of episodes, or null for auto.
let pinned; // These two are sets of indices.
let excluded;
let cut; // What `cutByBudget` last gave.
const undoSteps = []; // Each is {before, at}: the choices before a change, and the episode that it was about.

const isPinned = (at) => pinned.has(indexOf(at));
const isExcluded = (at) => excluded.has(indexOf(at));
const isDecided = (at) => isPinned(at) || isExcluded(at);
const canDecide = (at) => at < total || standingOf(at) === "held out";

function cutByBudget() {
  const allowed = data.order.filter((at) => !isExcluded(at));
  const pins = allowed.filter(isPinned);
  const queue = [...pins, ...allowed.filter((at) => !isPinned(at))];
  const asked = budget ?? queue.filter((at) => isPinned(at) || isWorthy(at)).length;
  const least = hasTarget && budget === null ? 0 : 1;
  const kept = queue.slice(0, Math.max(asked, pins.length, least));
  const heldOut = unranked.filter((at) => canDecide(at) && !isExcluded(at));
  const written = [...kept, ...heldOut];

  const isKept = new Uint8Array(everyRow.length);
  for (const at of written) isKept[at] = 1;
  const keptInBucket = isDescribed ? countByGroup(kept, data.bucket, patterns.length) : [];
  return { kept, heldOut, written, isKept, keptInBucket };
}

function choices() {
  return { budget, pinned: [...pinned], excluded: [...excluded] };
}

function takeChoices(taken) {
  budget = taken.budget;
  pinned = new Set(taken.pinned);
  excluded = new Set(taken.excluded);
  cut = cutByBudget();
}

// Choices are saved twice. The browser's storage outlasts the tab, but can be refused, or miss a quick reload.
// The tab's history goes with a reload, but takes only so many changes a second.
function orNothing(attempt) {
  try {
    return attempt();
  } catch {
    return null;
  }
}

function loadChoices() {
  const stored = orNothing(() => JSON.parse(localStorage.getItem(STORAGE_KEY)));
  const saved = [stored, history.state].filter((one) => one?.id === data.id);
  const [latest] = saved.sort((first, second) => second.time - first.time);
  takeChoices(latest ?? data);
  if (latest) orNothing(() => history.replaceState(latest, ""));
}

function changeChoices(changed) {
  takeChoices(changed);
  const saved = { ...choices(), id: data.id, time: Date.now() };
  orNothing(() => localStorage.setItem(STORAGE_KEY, JSON.stringify(saved)));
  orNothing(() => history.replaceState(saved, ""));
}

// `decision` is "keep", "drop", or null to leave the episode to its rank.
function decide(at, decision) {
  undoSteps.push({ before: choices(), at });
  pinned.delete(indexOf(at));
  excluded.delete(indexOf(at));
  if (decision === "keep") pinned.add(indexOf(at));
  if (decision === "drop") excluded.add(indexOf(at));
  changeChoices(choices());
}

function setBudget(count) {
  changeChoices({ ...choices(), budget: count });
}

function resetChoices() {
  undoSteps.push({ before: choices(), at: undefined });
  changeChoices(data);
}

// Gives the episode whose decision was taken back, if there was one. That leaves the budget where it is.
function undoChoice() {
  const step = undoSteps.pop();
  if (step) changeChoices(step.at === undefined ? step.before : { ...step.before, budget });
  return step?.at;
}
