// The form that looks up a robot moment, and its answer.

const NO_TEXTS = "The page has no room for the tasks and the instructions.";
const TABLES = "matches.parquet and rejected.parquet";

let shownMoment = null; // The episode and the query on show, for the buttons that step from one query to the next.

// Only the status line is announced, so that a screen reader does not read out every clip.
function answer(status, ...nodes) {
  $("moment-status").textContent = status;
  $("moment").replaceChildren(...nodes);
}

function whyNoEpisode(columns, index) {
  const held = columns.episodes.index;
  if (held.length < data.episodeCount) {
    const share = `${number(held.length)} of the ${number(data.episodeCount)} episodes`;
    return `The page has room for only the first ${share}, and ${index} is not one of them. See ${TABLES}.`;
  }
  return `Robot episode ${index} was not among those mined, which run from ${held[0]} to ${held.at(-1)}.`;
}

function statusOf(episode, query, seconds) {
  const name = queryName(episode.index, query.step);
  let outcome = "no match was kept";
  if (query.keptCount) outcome = `${number(query.keptCount)} of ${plural(query.finalistCount, "finalist")} kept`;
  if (!gapTo(query, seconds)) return `${name}: ${outcome}.`;
  const why = "no hand is seen moving there, or it lies between queries";
  return `No query spans ${secondsText(seconds)}: ${why}. The nearest is shown. ${name}: ${outcome}.`;
}

function clipItem(human) {
  return make("li", {}, verdictNode(human), explanationNode(human), sourceNode(human));
}

function clipList(columns, query) {
  if (!query.finalistCount) return [make("p", {}, NOTHING_RECALLED)];
  const nodes = [make("h3", {}, "Its finalists, best first")];
  nodes.push(make("ol", { class: "finalists" }, clipsOf(columns, query).map(clipItem)));
  if (query.clipCount < query.finalistCount) {
    const share = `the best ${query.clipCount} of this query's ${number(query.finalistCount)} finalists`;
    nodes.push(make("p", { class: "quiet" }, `The page has room for only ${share}. See also ${TABLES}.`));
  }
  if (!columns.humans.text) nodes.push(make("p", { class: "quiet" }, NO_TEXTS));
  return nodes;
}

// Built once each, since the shared timer never lets go of what it plays.
const picturedRows = new Map();
function picturesOf(query) {
  const pictured = data.gallery.find((row) => row.query === query.position);
  if (!pictured) {
    const sample = `${number(data.gallery.length)} of the ${number(data.queryCount)} queries`;
    return make("p", { class: "quiet" }, `The page has no room for pictures of this moment. It has them for ${sample}.`);
  }
  if (!picturedRows.has(pictured)) picturedRows.set(pictured, queryRow(pictured));
  return picturedRows.get(pictured);
}

function showMoment(columns, episode, seconds) {
  const query = queryAt(episode, seconds);
  shownMoment = { episode, query };
  answer(
    statusOf(episode, query, seconds),
    make("p", {}, episode.task),
    timelineNode(columns, episode, query, (time) => lookUpTime(episode.index, time)),
    picturesOf(query),
    ...clipList(columns, query),
  );
}

// The buttons are never disabled, which would take the keyboard's focus away at an episode's end.
function markSteps() {
  $("earlier").setAttribute("aria-disabled", !neighbour(-1));
  $("later").setAttribute("aria-disabled", !neighbour(1));
}

function neighbour(offset) {
  if (!shownMoment) return undefined;
  const { episode, query } = shownMoment;
  return episode.queries[query.position - episode.firstQuery + offset];
}

async function lookUp() {
  const index = $("episode").valueAsNumber;
  const seconds = $("seconds").valueAsNumber;
  const columns = await lookupColumns();
  const episode = episodeNumbered(columns, index);
  shownMoment = null;
  if (!episode) {
    answer(whyNoEpisode(columns, index));
  } else if (seconds > episode.seconds + TIME_TOLERANCE) {
    answer(`Robot episode ${index} lasts only ${secondsText(episode.seconds)}.`);
  } else if (!episode.queryCount) {
    answer(`Robot episode ${index} has no query, since no hand is seen moving for a whole second.`);
  } else {
    showMoment(columns, episode, seconds);
  }
  markSteps();
}

function lookUpTime(index, seconds) {
  $("episode").value = index;
  $("seconds").value = Number(seconds.toFixed(2));
  return lookUp();
}

// A frame is rounded from a query's step, so the query is found by its frame and not by that frame's time.
async function lookUpFrame(index, frame) {
  const episode = episodeNumbered(await lookupColumns(), index);
  const query = episode?.queries.find(({ start }) => start * episode.fps >= frame - 0.5);
  await lookUpTime(index, query?.start ?? 0);
  $("seconds").focus();
  $("lookup").scrollIntoView();
}

function stepBy(offset) {
  const query = neighbour(offset);
  if (query) lookUpTime(shownMoment.episode.index, query.start);
}

function startLookup() {
  const first = data.gallery[0];
  $("episode").value = first.episode;
  $("seconds").value = Number((first.step / data.stepsPerSecond).toFixed(2));
  $("moment-form").onsubmit = (event) => {
    event.preventDefault();
    lookUp();
  };
  $("earlier").onclick = () => stepBy(-1);
  $("later").onclick = () => stepBy(1);
  markSteps();
}
