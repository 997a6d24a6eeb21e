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
  showLessons();
  showKCurve();
}

startPage();
