// Shows what holds for the whole run. The lists may be cut short, so no count is taken from them.

function showHeadline() {
  $("headline").textContent = "Nothing in the pool matches";
  if (data.windows) $("headline").textContent = `${plural(data.windows, "human window")} mined`;
  showTotals([
    [number(data.windows), `of the pool's ${number(data.poolWindows)} windows`],
    [number(data.matchedQueries), `of ${number(data.queryCount)} queries have a match`],
    [number(data.uncoveredCount), `of ${plural(data.taskCount, "task")} uncovered`],
    [number(data.pauses), "pauses not used as queries"],
  ]);
}

function showAdvice() {
  $("advice").hidden = !data.advice.length;
  $("advice-list").append(...data.advice.map((paragraph) => make("li", {}, withFlagsMarked(paragraph))));
}

function coverageBar({ task, queries, matched, covered, lost_to_keep: lostToKeep }) {
  let note = `${number(matched)} of ${number(queries)}`;
  if (!covered) note += ", uncovered";
  if (lostToKeep) note += `\n${number(lostToKeep)} lost to --keep`;
  if (!queries) note += "\nno hand moves";
  return { label: task, before: queries, after: matched, isBad: !covered, note };
}

function showCoverage() {
  showBars("coverage", data.coverage.map(coverageBar));
  if (data.coverage.length === data.taskCount) return;
  const listed = `${number(data.coverage.length)} of the ${number(data.taskCount)} tasks`;
  $("coverage-rest").textContent = `This lists ${listed}. All are in coverage.parquet.`;
}

function stageRow({ name, left, removed, why }) {
  const cells = [make("th", { scope: "row" }, withFlagsMarked(name)), make("td", {}, number(left))];
  if (removed) cells.push(make("td", {}, make("b", {}, number(removed)), ": ", withFlagsMarked(why)));
  else cells.push(make("td", { class: "quiet" }, "none"));
  return make("tr", {}, cells);
}

function stretchItem({ anchor_episode: episode, first_frame: first, last_frame: last, task }) {
  const label = `Robot episode ${episode}, frames ${first}–${last}`;
  const button = make("button", { type: "button", onclick: () => lookUpFrame(episode, first) }, label);
  return make("li", {}, button, " ", task);
}

function showUnmatchedStretches() {
  const noun = data.unmatchedCount === 1 ? "stretch" : "stretches";
  $("stretches").hidden = !data.unmatchedCount;
  $("unmatched-count").textContent = `${number(data.unmatchedCount)} unmatched ${noun} of the robot's motion`;
  $("unmatched").append(...data.unmatched.map(stretchItem));
  if (data.unmatched.length === data.unmatchedCount) return;
  $("unmatched-rest").textContent = `This lists the first ${data.unmatched.length}. All are in uncovered.parquet.`;
}

function showSummary() {
  showHeadline();
  showAdvice();
  showCoverage();
  $("stages").append(...data.stages.map(stageRow));
  showUnmatchedStretches();
}
