// With several sources: what each adds. The counts are those of selection/sources/gains.py, but for what is kept.

const SHOWN_SOURCE_ROWS = 1000; // A matter of speed.

function showSources() {
  $("sources").hidden = !hasSeveralSources;
  if (!hasSeveralSources) return;
  const [header, ...rows] = data.gains.table;
  const keptInSource = countByGroup(cut.written, data.source, data.sourceNames.length);
  const cellsOf = (row, source) => row.map((text, column) => (header[column] === "kept" ? number(keptInSource[source]) : text));
  const line = (tag, cells) => make("tr", {}, cells.map((text) => make(tag, {}, text)));
  const body = rows.slice(0, SHOWN_SOURCE_ROWS).map((row, source) => line("td", cellsOf(row, source)));
  $("gains").replaceChildren(make("thead", {}, line("th", header)), make("tbody", {}, body));
  $("gains-legend").textContent = isJudged ? data.gains.legend : "";
}
