// The page as a whole.

// Shows all that depends on the budget and the decisions. The table keeps its rows, so that none jumps away.
function showChoices() {
  showAnswer();
  showSources();
  showCommand();
  showReview();
  showRows();
  if (isDescribed) {
    shareCharts.forEach(showShares);
    showMap();
  }
}

function startPage() {
  document.querySelector("[data-described]").hidden = !isDescribed;
  loadChoices();
  showTarget();
  startBudgetBar();
  startReview();
  startTable();
  showChoices();
  if (!isDescribed) return;

  $("map").onclick = findClickedDot;
  matchMedia("(prefers-color-scheme: dark)").onchange = showMap;
  showLessons();
  showKCurve();
}

startPage();
