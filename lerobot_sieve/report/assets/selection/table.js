// The table of episodes.

// These were chosen by hand, for the layout.
const MAX_EPISODES = 1e9; // Past any index, so that a source sorts before the next.
const ROWS_PER_PAGE = 25;
const TRACE_WIDTH = 110;
const TRACE_HEIGHT = 40;

// The table's cells

function episodeButton(at) {
  const attributes = { type: "button", "aria-label": `Watch episode ${indexOf(at)}`, onclick: () => openEpisode(at) };
  return make("button", { ...attributes, class: "watch" }, indexOf(at));
}

function rankCell(at) {
  let text = cut.isKept[at] ? "kept" : "dropped";
  if (at < total) text += `\u00a0·\u00a0${rankOf[at] + 1}`;
  return make("span", { class: cut.isKept[at] ? "kept" : "quiet" }, text);
}

function footageCell(at) {
  const strip = data.pictured[at]?.strip;
  if (!strip) return null;
  return make("img", { src: strip, alt: `Frames of episode ${indexOf(at)}`, onclick: () => openEpisode(at) });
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
  if (isDescribed && at < total) lines.push(make("span", { class: "quiet" }, spelled(patternOf(at))));
  return lines;
}

// Pressing it again takes the decision back.
function decisionButton(at, label, isPressed) {
  const id = `${label}-${indexOf(at)}`;
  function onclick() {
    decide(at, isPressed ? null : label.toLowerCase());
    showChoices();
    $(id)?.focus();
  }
  const state = { "aria-pressed": isPressed, "aria-label": `${label} episode ${indexOf(at)}` };
  return make("button", { id, type: "button", ...state, onclick }, label);
}

function decisionCell(at) {
  if (!canDecide(at)) return null;
  return [decisionButton(at, "Keep", isPinned(at)), decisionButton(at, "Drop", isExcluded(at))];
}

// The table

const hasStills = Object.values(data.pictured ?? {}).some((pictured) => pictured.strip);

// A column can be sorted if it has a `key`. That is also what it shows, unless it has a `cell`.
const COLUMNS = [
  { name: "episode", key: (at) => sourceOf(at) * MAX_EPISODES + data.index[at], cell: episodeButton },
  { name: "rank", key: (at) => rankOf[at], cell: rankCell },
  { name: "footage", cell: footageCell, isAbsent: !hasStills },
  { name: "gripper and cuts", cell: gripperCell, isAbsent: !isDescribed },
  { name: "task", key: taskOf },
  { name: "frames", key: (at) => data.length[at] },
  {
    name: "reliability",
    key: (at) => data.reliability[at] ?? -1,
    cell: (at) => (at < total ? `${data.reliability[at]}%` : null),
    isAbsent: !data.reliability,
  },
  { name: "reason", key: reasonOf, cell: reasonCell },
  { name: "decision", cell: decisionCell },
].filter((column) => !column.isAbsent);

const table = {
  rows: [], // The positions that fit the search and the filter, sorted.
  page: 0,
  sortedBy: COLUMNS.find((column) => column.name === "rank"),
  isAscending: true,
};

// By its label, or by its source's name.
function isCalled(at, words) {
  return [indexOf(at), data.sourceNames[sourceOf(at)]].some((name) => name.toLowerCase() === words);
}

function fittingSearch(positions) {
  const words = $("search").value.trim().toLowerCase();
  if (!words) return positions;
  if (/^#?\d+$/.test(words)) {
    const index = Number(words.replace("#", ""));
    return positions.filter((at) => data.index[at] === index);
  }
  const named = hasSeveralSources ? positions.filter((at) => isCalled(at, words)) : [];
  if (named.length) return named;
  return positions.filter((at) => `${taskOf(at)}\n${reasonOf(at)}`.toLowerCase().includes(words));
}

function fittingFilter(positions) {
  const filter = $("filter").value;
  if (filter === "kept") return positions.filter((at) => cut.isKept[at]);
  if (filter === "dropped") return positions.filter((at) => !cut.isKept[at]);
  if (filter === "decided") return positions.filter(isDecided);
  if (filter === "broken") return positions.filter((at) => standingOf(at) === "broken");
  if (filter) return positions.filter((at) => kindOf(at) === filter);
  return positions;
}

function compareKeys(first, second) {
  if (first.key < second.key) return -1;
  return first.key > second.key ? 1 : 0;
}

function showTable() {
  const fitting = fittingSearch(fittingFilter(everyRow));
  const keyed = fitting.map((at) => ({ at, key: table.sortedBy.key(at) }));
  const direction = table.isAscending ? 1 : -1;
  keyed.sort((first, second) => direction * compareKeys(first, second));
  table.rows = keyed.map((row) => row.at);
  showRows();
}

function tableRow(at) {
  const cells = COLUMNS.map((column) => {
    const contentOf = column.cell ?? column.key;
    return make("td", { "data-column": column.name }, contentOf(at));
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
  if (!column.key) return make("th", { scope: "col", "data-column": column.name }, column.name);
  const button = make("button", { type: "button", onclick: () => sortBy(column) }, column.name);
  return make("th", { scope: "col", "data-column": column.name }, button);
}

function startTable() {
  $("columns").append(...COLUMNS.map(columnHeading));
  $("filter").append(...kindOptions());
  if (unranked.some((at) => standingOf(at) === "broken")) {
    $("filter").append(make("option", { value: "broken" }, "Broken"));
  }
  $("search").oninput = showTableFromStart;
  $("filter").onchange = showTableFromStart;
  $("previous").onclick = () => turnPage(-1);
  $("following").onclick = () => turnPage(1);
  showTable();
}
