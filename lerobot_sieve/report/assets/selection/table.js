// The table of episodes.

// These were chosen by hand, for the layout.
const ROWS_PER_PAGE = 25;
const TRACE_WIDTH = 110;
const TRACE_HEIGHT = 40;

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

const openEpisode = findInTable;
