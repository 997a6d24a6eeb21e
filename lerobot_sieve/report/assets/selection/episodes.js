// The report of `select`. Its data comes from selection/page/, and its helpers from common.js.
// `at` is an episode's position in the data's lists, and `index` is what the user calls it: 3, or "monday:3".
// This file holds what no budget or decision changes.

const SHOWN_IN_A_LIST = 6; // A matter of looks.

const total = data.order.length; // Of the ranked episodes, which come first.
const everyRow = Array.from(data.index.keys());
const everyone = everyRow.slice(0, total);
const unranked = everyRow.slice(total);
const isJudged = "level" in data;
const isDescribed = "bucket" in data; // The baselines have no patterns, faults or pictures.
const hasSeveralSources = "source" in data;
const patterns = data.patterns ?? [];

const sourceOf = (at) => data.source?.[at] ?? 0;
const indexOf = (at) => (hasSeveralSources ? `${data.sourceNames[sourceOf(at)]}:${data.index[at]}` : data.index[at]);
const taskOf = (at) => data.tasks[data.task[at]];
const patternOf = (at) => patterns[data.bucket[at]];
const hasFault = (at) => data.level?.[at] === "f";
const isOdd = (at) => data.level?.[at] === "o";
const isCopy = (at) => data.level?.[at] === "c";
const isRedundant = (at) => data.level?.[at] === "r";
const isFlagged = (at) => hasFault(at) || isOdd(at) || isCopy(at);
const isSound = (at) => !isFlagged(at);
const wordsOf = (at) => data.words[data.wordsAt[at]];
const standingOf = (at) => data.unranked[at - total]?.[0]; // "held out", "broken", "set aside" or "not listed".

const rankOf = new Int32Array(everyRow.length).fill(total); // From 0.
for (const [rank, at] of data.order.entries()) rankOf[at] = rank;

// Whether --keep=auto keeps it. Those that it does rank before all others.
const isWorthy = (at) => rankOf[at] < data.worthyCount;

function verdictOf(at) {
  if (!data.verdicts?.[at]) return undefined;
  const [kind, start, end] = data.verdicts[at];
  return { kind, start, end };
}

function kindOf(at) {
  return isCopy(at) ? "copy" : verdictOf(at)?.kind;
}

function peerOf(at) {
  return data.peers[at] >= 0 ? data.peers[at] : undefined;
}

function sum(positions, values) {
  return positions.reduce((soFar, at) => soFar + values[at], 0);
}

function countByGroup(positions, groups, groupCount) {
  const counts = new Int32Array(groupCount);
  for (const at of positions) counts[groups[at]] += 1;
  return counts;
}

function countByTask(positions) {
  return countByGroup(positions, data.task, data.tasks.length);
}

const inTask = countByTask(everyRow);
const inBucket = isDescribed ? countByGroup(everyone, data.bucket, patterns.length) : [];
const tasksBySize = Array.from(data.tasks.keys()).sort((a, b) => inTask[b] - inTask[a]);

// Wording

function spelled(primitives) {
  return primitives.map(primitiveName).join(" → ");
}

const secondsText = (frames) => `${(frames / data.fps).toFixed(1)} s`;
const kindText = (kind) => kind.replaceAll("_", " ");

function listed(items) {
  const shown = items.slice(0, SHOWN_IN_A_LIST).join(", ");
  if (items.length <= SHOWN_IN_A_LIST) return shown;
  return `${shown} and ${number(items.length - SHOWN_IN_A_LIST)} more`;
}

function sizeText(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const thousands = Math.floor(Math.log10(Math.max(bytes, 1)) / 3);
  const power = Math.min(units.length - 1, thousands);
  const rounded = Number((bytes / 1000 ** power).toPrecision(3));
  return `${rounded} ${units[power]}`;
}
