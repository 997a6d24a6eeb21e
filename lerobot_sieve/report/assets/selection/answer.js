// The headline, the totals and what needs attention.

// These were chosen by hand, for the layout.
const SHOWN_TASKS = 15;
const FEW_EPISODES = 10;

const BROKEN_PREFIX = "broken: "; // As in selection/reasons.py.

function showAnswer() {
  const keptInTask = countByTask(cut.written);
  const lostTasks = tasksBySize.filter((task) => !keptInTask[task]);
  showHeadline(lostTasks.length);
  showTaskBars(keptInTask);
  showAttention(lostTasks);
}

function showHeadline(lostTaskCount) {
  const recorded = everyRow.length;
  $("headline").textContent = `${number(cut.written.length)} of ${plural(recorded, "episode")} kept`;

  const keptFrames = sum(cut.written, data.length);
  const allFrames = sum(everyRow, data.recordedLength);
  const trimmedFrames = sum(cut.written, data.recordedLength) - keptFrames;
  const framesText = data.areFramesExact ? number(keptFrames) : `about ${number(keptFrames)}`;
  const totals = [
    [percent(cut.written.length / recorded), `of the episodes, by the ${data.method} method`],
    [framesText, `of ${number(allFrames)} frames (${percent(keptFrames / allFrames)})`],
  ];
  if (trimmedFrames) totals.push([number(trimmedFrames), "frames of waiting trimmed from those episodes"]);
  if (data.bytes) {
    totals.push([sizeText(sum(cut.written, data.bytes)), `of ${sizeText(sum(everyRow, data.bytes))}, estimated`]);
  }
  if (data.tasks.length > 1) totals.push([number(data.tasks.length - lostTaskCount), `of ${number(data.tasks.length)} tasks`]);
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
  if (wipedOut.length && !hasTarget) alarms.push(`Nothing is kept of: ${listed(wipedOut)}.`);

  const keptWithFault = faulty.filter((at) => cut.isKept[at] && !isPinned(at)).map(indexOf);
  if (keptWithFault.length) {
    alarms.push(`Kept despite a fault: ${listed(keptWithFault)}. A smaller budget would drop them.`);
  }

  const broken = unranked.filter((at) => standingOf(at) === "broken").map(brokenText);
  if (broken.length) alarms.push(`Broken and skipped: ${listed(broken)}.`);
  return alarms;
}

function brokenText(at) {
  return `${indexOf(at)} (${reasonOf(at).slice(BROKEN_PREFIX.length)})`;
}

function remarksAbout(faulty) {
  const remarks = [];
  const dropped = faulty.filter((at) => !cut.isKept[at]).map(indexOf);
  if (dropped.length) {
    remarks.push(`${plural(dropped.length, "episode")} dropped for a fault: ${listed(dropped)}.`);
  }
  const odd = everyone.filter(isOdd).map(indexOf);
  if (odd.length) remarks.push(`Odd, and worth a look: ${listed(odd)}.`);
  if (cut.heldOut.length) {
    remarks.push(`Kept whole for testing or validation, and outside the budget: ${listed(cut.heldOut.map(indexOf))}.`);
  }
  if (data.method === "paper") {
    remarks.push("The published method favours episodes with many segments, which fumbles have.");
  }
  if (data.method === "sieve" && total < FEW_EPISODES) {
    remarks.push("With so few episodes, faults are hard to tell from variety.");
  }
  return remarks;
}
