// The primitives, and what to record next.

const SHOWN_TO_RECORD = 3;
const PICTURED_PRIMITIVES = 24;
const CLIP_FRAMES = 8;

const primitiveName = (primitive) => `P${primitive}`;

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

function showLessons() {
  const uses = primitiveUses();
  showPrimitives(uses);
  showPrimitivesToRecord(uses);
  showTasksToRecord();
}
