// Why each episode is kept or dropped. The wording is that of selection/reasons.py and ranking/baselines.py.

const FIXED_REASONS = {
  random: { kept: "drawn at random", dropped: "not drawn" },
  shortest: { kept: "among the shortest of its task", dropped: "not among the shortest of its task" },
};

const pickInBucket = placesInBuckets();

// From 1, by rank.
function placesInBuckets() {
  const places = new Int32Array(total);
  if (!isDescribed) return places;
  const counts = new Int32Array(patterns.length);
  for (const at of data.order) {
    counts[data.bucket[at]] += 1;
    places[at] = counts[data.bucket[at]];
  }
  return places;
}

// `data.standIns` is the `nearest_better` of selection/ranking/nearest.py.
function nearestKept(at) {
  if (cut.isKept[at]) return undefined;
  return data.standIns?.[at]?.find((other) => cut.isKept[other]);
}

function reasonOf(at) {
  if (at >= total) return unrankedReason(at);
  if (isPinned(at)) return overruled("kept by --include_episodes", at);
  if (isExcluded(at)) return overruled("left out by --exclude_episodes", at);
  const isKept = cut.isKept[at];
  const fixed = FIXED_REASONS[data.method];
  if (fixed) return isKept ? fixed.kept : fixed.dropped;
  if (isKept) return isJudged ? judgedAndKept(at) : whyKept(at);
  const reason = isJudged ? judgedAndDropped(at) : whyDropped(at);
  const nearest = nearestKept(at);
  if (nearest === undefined || !isSound(at)) return reason;
  return `${reason}; the nearest kept is ${indexOf(nearest)}`;
}

function unrankedReason(at) {
  if (isExcluded(at) && standingOf(at) !== "broken") return "left out by --exclude_episodes";
  const [, reason] = data.unranked[at - total];
  return reason;
}

function overruled(cause, at) {
  if (!isJudged) return cause;
  return `${cause}; ${isSound(at) ? "it is" : "it"} ${wordsOf(at)}`;
}

function judgedAndKept(at) {
  if (isOdd(at)) return `worth a look: it ${wordsOf(at)}`;
  return isSound(at) ? wordsOf(at) : `kept to fill the budget, though it ${wordsOf(at)}`;
}

function judgedAndDropped(at) {
  if (isOdd(at)) return `over budget, and worth a look: it ${wordsOf(at)}`;
  if (!isSound(at)) return wordsOf(at);
  if (hasTarget) return isWorthy(at) ? `over budget, though ${wordsOf(at)}` : wordsOf(at);
  return isRedundant(at) ? "redundant, though sound" : "over budget, though sound";
}

function whyKept(at) {
  const alike = inBucket[data.bucket[at]];
  if (alike === 1) return "the only episode with its pattern";
  return `pick ${pickInBucket[at]} of the ${alike} episodes with its pattern`;
}

function whyDropped(at) {
  const keptAlike = cut.keptInBucket[data.bucket[at]];
  if (keptAlike === 0) return "over budget: no kept episode shares its pattern";
  if (keptAlike === 1) return "redundant: 1 kept episode shares its pattern";
  return `redundant: ${keptAlike} kept episodes share its pattern`;
}
