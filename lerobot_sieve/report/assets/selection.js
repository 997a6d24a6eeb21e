const PAGE_SIZE = 25, SHOWN_BARS = 12, SHOWN_TASKS = 15, CLIP_FRAMES = 8;
const total = data.index.length;
const everyone = Array.from(data.index.keys());
const isDescribed = "bucket" in data;
const positionOf = new Map(data.index.map((index, at) => [index, at]));
const view = { page: 0, sortBy: "rank", direction: 1 };
const rank = new Int32Array(total), place = new Int32Array(total), isKept = new Uint8Array(total);
let pinned, excluded, kept, keptInBucket;

const faultOf = (at) => (isDescribed ? data.faults[data.fault[at]] : "");
const patternOf = (at) => data.patterns[data.bucket[at]];
const spelled = (primitives) => primitives.map((primitive) => `P${primitive}`).join(" → ");
const sum = (positions, values) => positions.reduce((all, at) => all + values[at], 0);
const listed = (items) => items.slice(0, 6).join(", ") + (items.length > 6 ? ` and ${number(items.length - 6)} more` : "");

function tally(positions, keys, size) {
  const counts = new Int32Array(size);
  for (const at of positions) counts[keys[at]] += 1;
  return counts;
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${+(bytes / 1000 ** power).toPrecision(3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

const inTask = tally(everyone, data.task, data.tasks.length);
const inBucket = isDescribed ? tally(everyone, data.bucket, data.patterns.length) : null;
const tasksBySize = Array.from(data.tasks.keys()).sort((a, b) => inTask[b] - inTask[a]);

function applyBudget() {
  const eligible = data.order.filter((at) => !excluded.has(data.index[at]));
  const isPinned = (at) => pinned.has(data.index[at]);
  const order = [...eligible.filter(isPinned), ...eligible.filter((at) => !isPinned(at))];
  kept = order.slice(0, Math.max(+$("budget").value, pinned.size));
  rank.fill(total);
  isKept.fill(0);
  order.forEach((at, position) => (rank[at] = position));
  keptInBucket = new Int32Array(isDescribed ? data.patterns.length : 0);
  for (const at of kept) {
    isKept[at] = 1;
    if (isDescribed) place[at] = ++keptInBucket[data.bucket[at]];
  }
}

function nearestKept(at) {
  return isKept[at] ? undefined : data.standIns?.[at].find((other) => isKept[other]);
}

// The wording is that of selection/reasons.py.
function reasonOf(at) {
  if (pinned.has(data.index[at])) return "kept by --include_episodes";
  if (excluded.has(data.index[at])) return "left out by --exclude_episodes";
  if (data.method === "random") return isKept[at] ? "drawn at random" : "not drawn";
  if (data.method === "shortest") return `${isKept[at] ? "" : "not "}among the shortest of its task`;
  if (faultOf(at)) return (isKept[at] ? "kept to fill the budget or its task's floor, though it " : "") + faultOf(at);
  const alike = inBucket[data.bucket[at]], keptAlike = keptInBucket[data.bucket[at]], nearest = nearestKept(at);
  if (isKept[at]) return alike === 1 ? "the only episode with its pattern" : `pick ${place[at]} of the ${alike} episodes with its pattern`;
  const lead = ["over budget: no kept episode shares", "redundant: 1 kept episode shares"][keptAlike] ?? `redundant: ${keptAlike} kept episodes share`;
  return `${lead} its pattern${nearest === undefined ? "" : `; the nearest kept is ${data.index[nearest]}`}`;
}

function showAnswer() {
  const keptInTask = tally(kept, data.task, data.tasks.length), recorded = total + data.leftOut.length;
  const keptInAll = kept.length + data.heldOut.length;
  const frames = sum(kept, data.length), allFrames = sum(everyone, data.length);
  const lostTasks = tasksBySize.filter((task) => !keptInTask[task]);
  $("headline").textContent = `${number(keptInAll)} of ${plural(recorded, "episode")} kept`;
  showTotals([
    [percent(keptInAll / recorded), `of the episodes, by the ${data.method} method`],
    [number(frames), `of ${number(allFrames)} frames (${percent(frames / allFrames)})`],
    ...(data.bytes ? [[size(sum(kept, data.bytes)), `of ${size(sum(everyone, data.bytes))}, estimated`]] : []),
    [number(data.tasks.length - lostTasks.length), `of ${plural(data.tasks.length, "task")}`],
  ]);
  const taskBar = (label, before, after) => ({ label, before, after, note: `${number(after)} of ${number(before)}`, isBad: !after });
  const others = tasksBySize.slice(SHOWN_TASKS);
  showBars("tasks", [
    ...tasksBySize.slice(0, SHOWN_TASKS).map((task) => taskBar(data.tasks[task], inTask[task], keptInTask[task])),
    ...(others.length ? [taskBar(plural(others.length, "other task"), sum(others, inTask), sum(others, keptInTask))] : []),
  ]);

  const faulty = everyone.filter(faultOf), indices = (positions) => listed(positions.map((at) => data.index[at]));
  const broken = data.leftOut.filter(([, reason]) => reason.startsWith("broken"));
  const wipedOut = lostTasks.filter((task) => inTask[task] > 1);
  const faultyKept = faulty.filter((at) => isKept[at]), faultyDropped = faulty.filter((at) => !isKept[at]);
  const notes = [
    wipedOut.length && ["bad", `Nothing is kept of: ${listed(wipedOut.map((task) => data.tasks[task]))}.`],
    faultyKept.length && ["bad", `Kept despite a fault: ${indices(faultyKept)}. A smaller budget would drop most of them.`],
    broken.length && ["bad", `Broken and skipped: ${listed(broken.map(([index, reason]) => `${index} (${reason.slice(8)})`))}.`],
    faultyDropped.length && ["", `${plural(faultyDropped.length, "episode")} dropped for a fault: ${indices(faultyDropped)}.`],
    data.heldOut.length && ["", `Kept whole for testing or validation, and outside the budget: ${listed(data.heldOut)}.`],
    data.method === "paper" && ["", "The published method favours episodes with many segments, which fumbles have."],
    data.method === "sieve" && total < 10 && ["", "With so few episodes, faults are hard to tell from variety."],
  ].filter(Boolean);
  $("attention").replaceChildren(...(notes.length ? notes : [["quiet", "Nothing."]]).map(([kind, text]) => make("li", { class: kind }, text)));

  const flag = (name, set) => (set.size ? ` --${name}='[${[...set].sort((a, b) => a - b)}]'` : "");
  const edits = flag("include_episodes", pinned) + flag("exclude_episodes", excluded);
  $("share").textContent = percent(kept.length / total);
  $("command").textContent = `${data.command} --keep_episodes=${kept.length}${edits} --new_root=subset-${kept.length}`;
}

function showShares(id, keysOf) {
  const shares = (counts) => {
    const byKey = new Map();
    counts.forEach((count, bucket) => count && keysOf[bucket].forEach((key) => byKey.set(key, (byKey.get(key) ?? 0) + count)));
    const all = [...byKey.values()].reduce((a, b) => a + b, 0);
    return [byKey, all || 1];
  };
  const [before, allBefore] = (keysOf.before ??= shares(inBucket)), [after, allAfter] = shares(keptInBucket);
  keysOf.commonest ??= [...before.keys()].sort((a, b) => before.get(b) - before.get(a)).slice(0, SHOWN_BARS);
  const rows = keysOf.commonest.map((label) => ({ label, before: before.get(label) / allBefore, after: (after.get(label) ?? 0) / allAfter }));
  showBars(id, rows.map((row) => ({ ...row, note: `${percent(row.before)} → ${percent(row.after)}` })), true);
}

function showMap() {
  const canvas = $("map"), pen = canvas.getContext("2d"), radius = Math.max(2, Math.min(9, 110 / Math.sqrt(data.map.length)));
  const spot = ([, x, y = 500]) => [24 + (x / 1000) * (canvas.width - 48), 24 + (y / 1000) * (canvas.height - 48)];
  const kindOf = (at) => (isKept[at] ? "after" : faultOf(at) ? "fault" : "before");
  pen.clearRect(0, 0, canvas.width, canvas.height);
  for (const kind of ["before", "fault", "after"]) {
    pen.fillStyle = colour(kind);
    for (const point of data.map.filter(([at]) => kindOf(at) === kind)) {
      pen.beginPath();
      pen.arc(...spot(point), radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
  canvas.onclick = (event) => {
    const scale = canvas.width / canvas.clientWidth;
    const gap = (point) => Math.hypot(spot(point)[0] - event.offsetX * scale, spot(point)[1] - event.offsetY * scale);
    find(data.map.reduce((best, point) => (gap(point) < gap(best) ? point : best))[0]);
  };
}

function showKCurve() {
  const ks = data.kCurve.map(([k]) => k), scores = data.kCurve.map(([, score]) => score), best = scores.indexOf(Math.max(...scores));
  const x = (k) => 44 + (456 * (k - ks[0])) / (ks.at(-1) - ks[0] || 1), y = (score) => 250 - (215 * score) / largest(scores);
  $("k-curve").append(make("svg", { viewBox: "0 0 520 280", role: "img", "aria-label": `K = ${ks[best]} scored highest` },
    make("polyline", { points: "44,20 44,250 505,250", fill: "none", stroke: "var(--line)" }),
    make("polyline", { points: data.kCurve.map(([k, score]) => `${x(k)},${y(score)}`).join(" "), fill: "none", stroke: "var(--after)", "stroke-width": 2 }),
    make("circle", { cx: x(ks[best]), cy: y(scores[best]), r: 5, fill: "var(--after)" }),
    make("text", { x: x(ks[best]), y: y(scores[best]) - 12, "text-anchor": "middle" }, `K = ${ks[best]}`),
    [ks[0], ks.at(-1)].map((k) => make("text", { x: x(k), y: 268, "text-anchor": "middle" }, k)),
    [0, scores[best]].map((score) => make("text", { x: 38, y: y(score) + 4, "text-anchor": "end" }, score.toFixed(1))),
  ));
}

function showPrimitives() {
  const found = new Map(), soundInTask = tally(everyone.filter((at) => !faultOf(at)), data.task, data.tasks.length);
  for (const at of everyone) {
    for (const primitive of new Set(patternOf(at))) {
      if (!found.has(primitive)) found.set(primitive, { primitive, episodes: 0, sound: 0, example: at });
      found.get(primitive).episodes += 1;
      found.get(primitive).sound += !faultOf(at);
    }
  }
  const clipsOf = (primitive) => make("div", { class: "clips" },
    data.clips.filter(([shown]) => shown === primitive).map(([, at, strip]) => clip(strip, CLIP_FRAMES, `Episode ${data.index[at]}`)));
  const card = (title, note, ...rest) => make("div", { class: "card" }, make("b", {}, title), " ", make("span", { class: "quiet" }, note), ...rest);
  const primitives = [...found.values()].sort((a, b) => b.episodes - a.episodes), shown = primitives.slice(0, 24);
  const where = data.grippers.length ? `where these flip: ${data.grippers.join(", ")}` : "at pauses";
  $("cutting").textContent = `Episodes were cut ${where}. The segments fall into ${plural(primitives.length, "primitive")}${shown.length < primitives.length ? `, of which these are the ${shown.length} commonest` : ""}.`;
  $("primitives").append(...shown.map((p) => card(`P${p.primitive}`, `in ${plural(p.episodes, "episode")}${p.sound < p.episodes ? `, ${number(p.episodes - p.sound)} with a fault` : ""}`, clipsOf(p.primitive))));

  // A primitive that mostly occurs in faulty episodes is part of the fault, and nothing to record more of.
  const rare = primitives.filter((p) => p.sound > p.episodes / 2).sort((a, b) => a.sound - b.sound).slice(0, 3);
  const thin = data.tasks.length > 1 ? tasksBySize.filter((task) => inTask[task] > 1).sort((a, b) => soundInTask[a] - soundInTask[b]).slice(0, 3) : [];
  $("next").append(
    ...rare.map((p) => card(`P${p.primitive}`, `${plural(p.sound, "reliable episode")}, such as in “${data.tasks[data.task[p.example]]}”`, clipsOf(p.primitive))),
    ...thin.map((task) => card(data.tasks[task] || "(no task)", `${number(soundInTask[task])} reliable of ${plural(inTask[task], "episode")}`)),
  );
}

function traceOf(at) {
  const { traces, cuts } = data.pictured[at];
  return make("svg", { width: 110, height: 40, role: "img", "aria-label": `Cut at frames ${cuts.join(", ") || "none"}` },
    cuts.map((cut) => make("line", { x1: (110 * cut) / data.length[at], x2: (110 * cut) / data.length[at], y2: 40, stroke: "var(--fault)", "stroke-dasharray": "2 2" })),
    traces.map((trace, hand) => make("polyline", { fill: "none", stroke: `var(--${hand ? "quiet" : "after"})`, "stroke-width": 1.5,
      points: trace.map((value, step) => `${(110 * step) / (trace.length - 1 || 1)},${36 - 0.32 * value}`).join(" ") })));
}

function toggle(label, at, set, opposite) {
  const index = data.index[at], id = `${label}-${index}`;
  const onclick = () => {
    if (!set.delete(index)) set.add(index);
    opposite.delete(index);
    update(false);
    $(id)?.focus();
  };
  return make("button", { id, type: "button", "aria-pressed": set.has(index), "aria-label": `${label} episode ${index}`, onclick }, label);
}

const COLUMNS = [
  { name: "episode", key: (at) => data.index[at] },
  { name: "rank", key: (at) => rank[at], cell: (at) => make("span", { class: isKept[at] ? "kept" : "quiet" }, `${isKept[at] ? "kept" : "dropped"}${rank[at] < total ? `\u00a0·\u00a0${rank[at] + 1}` : ""}`) },
  data.clips?.length && { name: "footage", cell: (at) => data.pictured[at]?.strip && make("img", { src: data.pictured[at].strip, alt: `Frames of episode ${data.index[at]}` }) },
  isDescribed && { name: "gripper and cuts", cell: (at) => data.pictured[at] && traceOf(at) },
  { name: "task", key: (at) => data.tasks[data.task[at]], isWide: true },
  { name: "frames", key: (at) => data.length[at] },
  data.reliability && { name: "reliability", key: (at) => data.reliability[at], cell: (at) => `${data.reliability[at]}%` },
  { name: "reason", key: reasonOf, isWide: true, cell: (at) => [make("div", { class: faultOf(at) ? "bad" : "" }, reasonOf(at)), isDescribed && make("span", { class: "quiet" }, spelled(patternOf(at)))] },
  isDescribed && { name: "nearest kept", cell: (at) => nearestKept(at) !== undefined && make("button", { type: "button", onclick: () => find(nearestKept(at)) }, data.index[nearestKept(at)]) },
  { name: "override", cell: (at) => [toggle("Pin", at, pinned, excluded), toggle("Exclude", at, excluded, pinned)] },
].filter(Boolean);
let listedRows = [];

function showTable(relist = true) {
  if (relist) {
    const words = $("search").value.trim().toLowerCase(), filter = $("filter").value, { key } = COLUMNS.find(({ name }) => name === view.sortBy);
    const matches = /^#?\d+$/.test(words)
      ? (at) => data.index[at] === +words.replace("#", "")
      : (at) => !words || `${data.tasks[data.task[at]]}\n${reasonOf(at)}`.toLowerCase().includes(words);
    const keyed = everyone.filter((at) => (!filter || isKept[at] === +(filter === "kept")) && matches(at)).map((at) => [key(at), at]);
    listedRows = keyed.sort(([a], [b]) => view.direction * (a < b ? -1 : +(a > b))).map(([, at]) => at);
  }
  view.page = Math.max(0, Math.min(view.page, Math.ceil(listedRows.length / PAGE_SIZE) - 1));
  const first = view.page * PAGE_SIZE, shown = listedRows.slice(first, first + PAGE_SIZE);
  $("rows").replaceChildren(...shown.map((at) => make("tr", {}, COLUMNS.map((column) => make("td", { class: column.isWide ? "wide" : "" }, (column.cell ?? column.key)(at))))));
  $("range").textContent = shown.length ? `${number(first + 1)}–${number(first + shown.length)} of ${number(listedRows.length)}` : "No episode fits.";
  $("previous").disabled = !view.page;
  $("following").disabled = first + PAGE_SIZE >= listedRows.length;
  COLUMNS.forEach(({ name }, at) => $("columns").children[at].setAttribute("aria-sort", name !== view.sortBy ? "none" : view.direction > 0 ? "ascending" : "descending"));
}

function find(at) {
  $("search").value = `#${data.index[at]}`;
  $("filter").value = "";
  showTable();
  $("search").focus();
}

const patternKeys = data.patterns?.map((pattern) => [spelled(pattern)]);
const transitionKeys = data.patterns?.map((pattern) => (pattern.length > 1 ? pattern.slice(1).map((to, at) => spelled([pattern[at], to])) : [`${spelled(pattern)} → end`]));

// After a pin the rows stay where they are, so that the one under the pointer does not jump away.
function update(relist = true) {
  applyBudget();
  showAnswer();
  if (isDescribed) {
    showShares("patterns", patternKeys);
    showShares("transitions", transitionKeys);
    showMap();
  }
  showTable(relist);
}

function reset() {
  pinned = new Set(data.pinned.filter((index) => positionOf.has(index)));
  excluded = new Set(data.excluded);
  $("budget").max = total;
  $("budget").value = data.count;
  update();
}

$("columns").append(...COLUMNS.map(({ name, key }) => {
  const onclick = () => {
    Object.assign(view, { page: 0, direction: view.sortBy === name ? -view.direction : 1, sortBy: name });
    showTable();
  };
  return make("th", { scope: "col" }, key ? make("button", { type: "button", onclick }, name) : name);
}));
document.querySelector("[data-described]").hidden = !isDescribed;
$("play").hidden = !data.clips?.length;
$("budget").oninput = () => update();
$("search").oninput = $("filter").onchange = () => { view.page = 0; showTable(); };
$("previous").onclick = () => { view.page -= 1; showTable(false); };
$("following").onclick = () => { view.page += 1; showTable(false); };
$("reset").onclick = reset;
$("copy").onclick = () => { getSelection().selectAllChildren($("command")); navigator.clipboard?.writeText($("command").textContent); };
matchMedia("(prefers-color-scheme: dark)").onchange = () => isDescribed && showMap();
reset();
if (isDescribed) {
  showPrimitives();
  showKCurve();
}
