// The headline, the totals and what needs attention.

// These were chosen by hand, for the layout.
const SHOWN_TASKS = 15;
const FEW_EPISODES = 10;

const BROKEN_PREFIX = "broken: "; // As in selection/reasons.py.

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
