// The budget

// The user's overrides, by index.
const pinned = new Set();
const excluded = new Set();
let cut; // What `cutByBudget` last gave.

function cutByBudget() {
  const eligible = data.order.filter((at) => !excluded.has(indexOf(at)));
  const isPinned = (at) => pinned.has(indexOf(at));
  const order = [...eligible.filter(isPinned), ...eligible.filter((at) => !isPinned(at))];
  const count = Math.max(Number($("budget").value), pinned.size);
  const kept = order.slice(0, count);

  const rank = new Int32Array(total).fill(total); // An excluded episode keeps this rank, past all others.
  for (const [place, at] of order.entries()) rank[at] = place;

  const isKept = new Uint8Array(total);
  for (const at of kept) isKept[at] = 1;

  const keptInBucket = new Int32Array(patterns.length);
  const pickInBucket = new Int32Array(total); // From 1.
  if (isDescribed) {
    for (const at of kept) {
      keptInBucket[data.bucket[at]] += 1;
      pickInBucket[at] = keptInBucket[data.bucket[at]];
    }
  }
  return { kept, rank, isKept, keptInBucket, pickInBucket };
}

// `data.standIns` is the `nearest_better` of selection/ranking/nearest.py.
function nearestKept(at) {
  if (cut.isKept[at]) return undefined;
  return data.standIns?.[at].find((other) => cut.isKept[other]);
}

// Reasons. Their wording is that of selection/reasons.py and selection/ranking/baselines.py.

const FIXED_REASONS = {
  random: { kept: "drawn at random", dropped: "not drawn" },
  shortest: { kept: "among the shortest of its task", dropped: "not among the shortest of its task" },
};

function reasonOf(at) {
  if (pinned.has(indexOf(at))) return "kept by --include_episodes";
  if (excluded.has(indexOf(at))) return "left out by --exclude_episodes";
  const isKept = cut.isKept[at];
  const fixed = FIXED_REASONS[data.method];
  if (fixed) return isKept ? fixed.kept : fixed.dropped;
  if (isKept) return data.reasons ? data.reasons[data.reason[at][0]] : whyKept(at);
  const reason = data.reasons ? data.reasons[data.reason[at][1]] : whyDropped(at);
  const nearest = nearestKept(at);
  if (nearest === undefined || !isSound(at)) return reason;
  return `${reason}; the nearest kept is ${indexOf(nearest)}`;
}

function whyKept(at) {
  const alike = inBucket[data.bucket[at]];
  if (alike === 1) return "the only episode with its pattern";
  return `pick ${cut.pickInBucket[at]} of the ${alike} episodes with its pattern`;
}

function whyDropped(at) {
  const keptAlike = cut.keptInBucket[data.bucket[at]];
  if (keptAlike === 0) return "over budget: no kept episode shares its pattern";
  if (keptAlike === 1) return "redundant: 1 kept episode shares its pattern";
  return `redundant: ${keptAlike} kept episodes share its pattern`;
}
