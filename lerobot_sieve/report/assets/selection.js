// The report of `select`. Its data comes from selection/page.py, and its helpers from common.js.
// `at` is an episode's position in the data's lists, and `index` is the number by which the user knows it.

// These were chosen by hand, for the layout.
const ROWS_PER_PAGE = 25;
const SHOWN_BARS = 12;
const SHOWN_TASKS = 15;
const SHOWN_IN_A_LIST = 6;
const SHOWN_TO_RECORD = 3;
const FEW_EPISODES = 10;
const MAP_MARGIN = 24;
const TRACE_WIDTH = 110;
const TRACE_HEIGHT = 40;

// These must agree with the Python that makes the data.
const PICTURED_PRIMITIVES = 24;
const CLIP_FRAMES = 8;
const MAP_SIZE = 1000;
const BROKEN_PREFIX = "broken: ";

// What no budget changes

const total = data.index.length;
const everyone = Array.from(data.index.keys());
const isDescribed = "bucket" in data; // The baselines have no patterns, faults or pictures.
const hasClips = Boolean(data.clips?.length);
const patterns = data.patterns ?? [];

const indexOf = (at) => data.index[at];
const taskOf = (at) => data.tasks[data.task[at]];
const patternOf = (at) => patterns[data.bucket[at]];
const hasFault = (at) => data.level?.[at] === "f";
const isOdd = (at) => data.level?.[at] === "o";
const isSound = (at) => !data.level || data.level[at] === "s";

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

const inTask = countByTask(everyone);
const inBucket = isDescribed ? countByGroup(everyone, data.bucket, patterns.length) : [];
const tasksBySize = Array.from(data.tasks.keys()).sort((a, b) => inTask[b] - inTask[a]);

// Wording

function spelled(primitives) {
  return primitives.map((primitive) => `P${primitive}`).join(" → ");
}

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

// The answer

function showAnswer() {
  const keptInTask = countByTask(cut.kept);
  const lostTasks = tasksBySize.filter((task) => !keptInTask[task]);
  showHeadline(lostTasks.length);
  showTaskBars(keptInTask);
  showAttention(lostTasks);
  showCommand();
}

function showHeadline(lostTaskCount) {
  const recorded = total + data.leftOut.length;
  const keptInAll = cut.kept.length + data.heldOut.length;
  $("headline").textContent = `${number(keptInAll)} of ${plural(recorded, "episode")} kept`;

  const keptFrames = sum(cut.kept, data.length);
  const allFrames = sum(everyone, data.recordedLength);
  const trimmedFrames = sum(cut.kept, data.recordedLength) - keptFrames;
  const totals = [
    [percent(keptInAll / recorded), `of the episodes, by the ${data.method} method`],
    [number(keptFrames), `of ${number(allFrames)} frames (${percent(keptFrames / allFrames)})`],
  ];
  if (trimmedFrames) totals.push([number(trimmedFrames), "frames of waiting trimmed from those episodes"]);
  if (data.bytes) {
    totals.push([sizeText(sum(cut.kept, data.bytes)), `of ${sizeText(sum(everyone, data.bytes))}, estimated`]);
  }
  totals.push([number(data.tasks.length - lostTaskCount), `of ${plural(data.tasks.length, "task")}`]);
  showTotals(totals);
}

function taskBar(label, before, after) {
  return { label, before, after, note: `${number(after)} of ${number(before)}`, isBad: !after };
}

function showTaskBars(keptInTask) {
  const shown = tasksBySize.slice(0, SHOWN_TASKS);
  const others = tasksBySize.slice(SHOWN_TASKS);
  const bars = shown.map((task) => taskBar(data.tasks[task], inTask[task], keptInTask[task]));
  if (others.length) {
    bars.push(taskBar(plural(others.length, "other task"), sum(others, inTask), sum(others, keptInTask)));
  }
  showBars("tasks", bars);
}

function showAttention(lostTasks) {
  const faulty = everyone.filter(hasFault);
  const alarms = alarmsAbout(lostTasks, faulty).map((text) => make("li", { class: "bad" }, text));
  const remarks = remarksAbout(faulty).map((text) => make("li", { class: "" }, text));
  const items = [...alarms, ...remarks];
  if (!items.length) items.push(make("li", { class: "quiet" }, "Nothing."));
  $("attention").replaceChildren(...items);
}

function alarmsAbout(lostTasks, faulty) {
  const alarms = [];
  const wipedOut = lostTasks.filter((task) => inTask[task] > 1).map((task) => data.tasks[task]);
  if (wipedOut.length) alarms.push(`Nothing is kept of: ${listed(wipedOut)}.`);

  const keptWithFault = faulty.filter((at) => cut.isKept[at]).map(indexOf);
  if (keptWithFault.length) {
    alarms.push(`Kept despite a fault: ${listed(keptWithFault)}. A smaller budget would drop them.`);
  }

  const broken = [];
  for (const [index, reason] of data.leftOut) {
    if (reason.startsWith(BROKEN_PREFIX)) broken.push(`${index} (${reason.slice(BROKEN_PREFIX.length)})`);
  }
  if (broken.length) alarms.push(`Broken and skipped: ${listed(broken)}.`);
  return alarms;
}

function remarksAbout(faulty) {
  const remarks = [];
  const dropped = faulty.filter((at) => !cut.isKept[at]).map(indexOf);
  if (dropped.length) {
    remarks.push(`${plural(dropped.length, "episode")} dropped for a fault: ${listed(dropped)}.`);
  }
  const odd = everyone.filter(isOdd).map(indexOf);
  if (odd.length) remarks.push(`Odd, and worth a look: ${listed(odd)}.`);
  if (data.heldOut.length) {
    remarks.push(`Kept whole for testing or validation, and outside the budget: ${listed(data.heldOut)}.`);
  }
  if (data.method === "paper") {
    remarks.push("The published method favours episodes with many segments, which fumbles have.");
  }
  if (data.method === "sieve" && total < FEW_EPISODES) {
    remarks.push("With so few episodes, faults are hard to tell from variety.");
  }
  return remarks;
}

function listFlag(name, indices) {
  const ascending = [...indices].sort((a, b) => a - b);
  return `--${name}='[${ascending.join(",")}]'`;
}

function showCommand() {
  const count = cut.kept.length;
  const words = [data.command, `--keep_episodes=${count}`];
  if (pinned.size) words.push(listFlag("include_episodes", pinned));
  if (excluded.size) words.push(listFlag("exclude_episodes", excluded));
  words.push(`--new_root=subset-${count}`);
  $("command").textContent = words.join(" ");
  $("share").textContent = percent(count / total);
}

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
  findInTable(nearest.at);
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

// The primitives, and what to record next

// For each primitive, commonest first: how many episodes hold it, how many of those are sound, and the first of them.
function primitiveUses() {
  const uses = new Map();
  for (const at of everyone) {
    for (const primitive of new Set(patternOf(at))) {
      if (!uses.has(primitive)) uses.set(primitive, { primitive, episodes: 0, sound: 0, example: at });
      const use = uses.get(primitive);
      use.episodes += 1;
      if (!hasFault(at)) use.sound += 1;
    }
  }
  return [...uses.values()].sort((a, b) => b.episodes - a.episodes);
}

function card(title, note, ...rest) {
  return make("div", { class: "card" }, make("b", {}, title), " ", make("span", { class: "quiet" }, note), ...rest);
}

function primitiveCard(primitive, note) {
  const examples = data.clips.filter(([shown]) => shown === primitive);
  const clips = examples.map(([, at, strip]) => clip(strip, CLIP_FRAMES, `Episode ${indexOf(at)}`));
  return card(`P${primitive}`, note, make("div", { class: "clips" }, clips));
}

function showPrimitives(uses) {
  const shown = uses.slice(0, PICTURED_PRIMITIVES);
  const where = data.grippers.length ? `where these flip: ${data.grippers.join(", ")}` : "at pauses";
  let found = plural(uses.length, "primitive");
  if (shown.length < uses.length) found += `, of which these are the ${shown.length} commonest`;
  $("cutting").textContent = `Episodes were cut ${where}. The segments fall into ${found}.`;

  for (const use of shown) {
    let note = `in ${plural(use.episodes, "episode")}`;
    if (use.sound < use.episodes) note += `, ${number(use.episodes - use.sound)} with a fault`;
    $("primitives").append(primitiveCard(use.primitive, note));
  }
}

function showPrimitivesToRecord(uses) {
  // A primitive that mostly occurs in faulty episodes is part of the fault, and nothing to record more of.
  const wanted = uses.filter((use) => use.sound > use.episodes / 2);
  const rarestFirst = wanted.sort((a, b) => a.sound - b.sound);
  for (const use of rarestFirst.slice(0, SHOWN_TO_RECORD)) {
    const note = `${plural(use.sound, "reliable episode")}, such as in “${taskOf(use.example)}”`;
    $("next").append(primitiveCard(use.primitive, note));
  }
}

function showTasksToRecord() {
  if (data.tasks.length < 2) return;
  const soundInTask = countByTask(everyone.filter((at) => !hasFault(at)));
  const repeated = tasksBySize.filter((task) => inTask[task] > 1);
  const thinnestFirst = repeated.sort((a, b) => soundInTask[a] - soundInTask[b]);
  for (const task of thinnestFirst.slice(0, SHOWN_TO_RECORD)) {
    const note = `${number(soundInTask[task])} reliable of ${plural(inTask[task], "episode")}`;
    $("next").append(card(data.tasks[task] || "(no task)", note));
  }
}

// The table's cells

function rankCell(at) {
  let text = cut.isKept[at] ? "kept" : "dropped";
  if (cut.rank[at] < total) text += `\u00a0·\u00a0${cut.rank[at] + 1}`;
  return make("span", { class: cut.isKept[at] ? "kept" : "quiet" }, text);
}

function footageCell(at) {
  const strip = data.pictured[at]?.strip;
  if (!strip) return null;
  return make("img", { src: strip, alt: `Frames of episode ${indexOf(at)}` });
}

function cutLine(frame, length) {
  const x = (TRACE_WIDTH * frame) / length;
  return make("line", { x1: x, x2: x, y2: TRACE_HEIGHT, stroke: "var(--fault)", "stroke-dasharray": "2 2" });
}

function traceLine(trace, hand) {
  const lastStep = trace.length - 1 || 1;
  // Openings run from 0 to 99, which leaves a margin of 4 above and below.
  const points = trace.map((opening, step) => `${(TRACE_WIDTH * step) / lastStep},${36 - 0.32 * opening}`);
  const stroke = hand === 0 ? "var(--after)" : "var(--quiet)";
  return make("polyline", { fill: "none", stroke, "stroke-width": 1.5, points: points.join(" ") });
}

function gripperCell(at) {
  if (!data.pictured[at]) return null;
  const { traces, cuts, start, end } = data.pictured[at];
  const description = `Cut at frames ${cuts.join(", ") || "none"}`;
  const attributes = { width: TRACE_WIDTH, height: TRACE_HEIGHT, role: "img", "aria-label": description };
  const cutLines = cuts.map((frame) => cutLine(frame - start, end - start));
  return make("svg", attributes, cutLines, traces.map(traceLine));
}

function reasonCell(at) {
  const lines = [make("div", { class: hasFault(at) ? "bad" : "" }, reasonOf(at))];
  if (isDescribed) lines.push(make("span", { class: "quiet" }, spelled(patternOf(at))));
  return lines;
}

function nearestKeptCell(at) {
  const nearest = nearestKept(at);
  if (nearest === undefined) return null;
  return make("button", { type: "button", onclick: () => findInTable(nearest) }, indexOf(nearest));
}

// Puts an episode into one set of overrides, or takes it out again. It is never in both.
function overrideButton(label, index, overrides, opposite) {
  const id = `${label}-${index}`;
  function onclick() {
    if (overrides.has(index)) overrides.delete(index);
    else overrides.add(index);
    opposite.delete(index);
    applyBudget();
    showRows(); // The rows are not listed again, so that the one under the pointer does not jump away.
    $(id)?.focus();
  }
  const state = { "aria-pressed": overrides.has(index), "aria-label": `${label} episode ${index}` };
  return make("button", { id, type: "button", ...state, onclick }, label);
}

function overrideCell(at) {
  const index = indexOf(at);
  return [overrideButton("Pin", index, pinned, excluded), overrideButton("Exclude", index, excluded, pinned)];
}

// The table

// A column can be sorted if it has a `key`. That is also what it shows, unless it has a `cell`.
const COLUMNS = [
  { name: "episode", key: indexOf },
  { name: "rank", key: (at) => cut.rank[at], cell: rankCell },
  { name: "footage", cell: footageCell, isAbsent: !hasClips },
  { name: "gripper and cuts", cell: gripperCell, isAbsent: !isDescribed },
  { name: "task", key: taskOf, isWide: true },
  { name: "frames", key: (at) => data.length[at] },
  {
    name: "reliability",
    key: (at) => data.reliability[at],
    cell: (at) => `${data.reliability[at]}%`,
    isAbsent: !data.reliability,
  },
  { name: "reason", key: reasonOf, cell: reasonCell, isWide: true },
  { name: "nearest kept", cell: nearestKeptCell, isAbsent: !isDescribed },
  { name: "override", cell: overrideCell },
].filter((column) => !column.isAbsent);

const table = {
  rows: [], // The positions that fit the search and the filter, sorted.
  page: 0,
  sortedBy: COLUMNS.find((column) => column.name === "rank"),
  isAscending: true,
};

function fittingSearch(positions) {
  const words = $("search").value.trim().toLowerCase();
  if (!words) return positions;
  if (/^#?\d+$/.test(words)) {
    const index = Number(words.replace("#", ""));
    return positions.filter((at) => indexOf(at) === index);
  }
  return positions.filter((at) => `${taskOf(at)}\n${reasonOf(at)}`.toLowerCase().includes(words));
}

function fittingFilter(positions) {
  const filter = $("filter").value;
  if (filter === "kept") return positions.filter((at) => cut.isKept[at]);
  if (filter === "dropped") return positions.filter((at) => !cut.isKept[at]);
  return positions;
}

function compareKeys(first, second) {
  if (first.key < second.key) return -1;
  return first.key > second.key ? 1 : 0;
}

function showTable() {
  const fitting = fittingSearch(fittingFilter(everyone));
  const keyed = fitting.map((at) => ({ at, key: table.sortedBy.key(at) }));
  const direction = table.isAscending ? 1 : -1;
  keyed.sort((first, second) => direction * compareKeys(first, second));
  table.rows = keyed.map((row) => row.at);
  showRows();
}

function tableRow(at) {
  const cells = COLUMNS.map((column) => {
    const contentOf = column.cell ?? column.key;
    return make("td", { class: column.isWide ? "wide" : "" }, contentOf(at));
  });
  return make("tr", {}, cells);
}

function sortState(column) {
  if (column !== table.sortedBy) return "none";
  return table.isAscending ? "ascending" : "descending";
}

function showRows() {
  const lastPage = Math.ceil(table.rows.length / ROWS_PER_PAGE) - 1;
  table.page = Math.max(0, Math.min(table.page, lastPage));
  const first = table.page * ROWS_PER_PAGE;
  const shown = table.rows.slice(first, first + ROWS_PER_PAGE);
  $("rows").replaceChildren(...shown.map(tableRow));

  const range = `${number(first + 1)}–${number(first + shown.length)} of ${number(table.rows.length)}`;
  $("range").textContent = shown.length ? range : "No episode fits.";
  $("previous").disabled = table.page === 0;
  $("following").disabled = table.page >= lastPage;
  for (const [place, column] of COLUMNS.entries()) {
    $("columns").children[place].setAttribute("aria-sort", sortState(column));
  }
}

function showTableFromStart() {
  table.page = 0;
  showTable();
}

function turnPage(step) {
  table.page += step;
  showRows();
}

function sortBy(column) {
  table.isAscending = column !== table.sortedBy || !table.isAscending;
  table.sortedBy = column;
  showTableFromStart();
}

function columnHeading(column) {
  if (!column.key) return make("th", { scope: "col" }, column.name);
  const button = make("button", { type: "button", onclick: () => sortBy(column) }, column.name);
  return make("th", { scope: "col" }, button);
}

function findInTable(at) {
  $("search").value = `#${indexOf(at)}`;
  $("filter").value = "";
  showTable();
  $("search").focus();
}

// The page as a whole

// Shows all that depends on the budget and the overrides, but for the table.
function applyBudget() {
  cut = cutByBudget();
  showAnswer();
  if (isDescribed) {
    shareCharts.forEach(showShares);
    showMap();
  }
}

function showBudget() {
  applyBudget();
  showTable();
}

function resetBudget() {
  pinned.clear();
  excluded.clear();
  for (const index of data.pinned) pinned.add(index);
  for (const index of data.excluded) excluded.add(index);
  $("budget").max = total;
  $("budget").value = data.count;
  showBudget();
}

function copyCommand() {
  getSelection().selectAllChildren($("command")); // Where there is no clipboard to write to, the user can copy this.
  navigator.clipboard?.writeText($("command").textContent);
}

function startPage() {
  $("columns").append(...COLUMNS.map(columnHeading));
  document.querySelector("[data-described]").hidden = !isDescribed;
  $("play").hidden = !hasClips;
  $("budget").oninput = showBudget;
  $("reset").onclick = resetBudget;
  $("copy").onclick = copyCommand;
  $("search").oninput = showTableFromStart;
  $("filter").onchange = showTableFromStart;
  $("previous").onclick = () => turnPage(-1);
  $("following").onclick = () => turnPage(1);
  resetBudget();
  if (!isDescribed) return;

  $("map").onclick = findClickedDot;
  matchMedia("(prefers-color-scheme: dark)").onchange = showMap;
  const uses = primitiveUses();
  showPrimitives(uses);
  showPrimitivesToRecord(uses);
  showTasksToRecord();
  showKCurve();
}

startPage();
