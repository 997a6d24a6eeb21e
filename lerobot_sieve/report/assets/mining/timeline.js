// Draws one robot episode: a mark for each query, as tall as its best clip's quality. A click on it gives a time.

const TIMELINE_TOP = 6; // In percent of the height, as the next is.
const TIMELINE_BOTTOM = 94;
const SHORTEST_MARK = 0.03; // Of quality, so that a query that scores nothing still differs from a pause.

const heightOf = (quality) => `${TIMELINE_BOTTOM - quality * (TIMELINE_BOTTOM - TIMELINE_TOP)}%`;

function queryMark(columns, episode, query) {
  const x = `${(100 * query.start) / episode.seconds}%`;
  let quality = 0;
  if (query.clipCount) quality = columns.clips.quality[query.firstClip] / 100;
  const kind = query.keptCount ? "matched" : "unmatched";
  return make("line", { class: kind, x1: x, x2: x, y1: heightOf(0), y2: heightOf(Math.max(quality, SHORTEST_MARK)) });
}

function timelineNode(columns, episode, chosen, onTime) {
  const matchedCount = episode.queries.filter((query) => query.keptCount).length;
  const summary = `${number(matchedCount)} of this episode's ${number(episode.queryCount)} queries have a match.`;
  const cut = heightOf(data.minQuality);
  const chosenX = `${(100 * chosen.start) / episode.seconds}%`;
  const chart = make(
    "svg",
    { class: "timeline", role: "img", "aria-label": summary },
    make("line", { class: "chosen", x1: chosenX, x2: chosenX, y1: "0%", y2: "100%" }),
    make("line", { class: "cut", x1: "0%", x2: "100%", y1: cut, y2: cut }),
  );
  for (const query of episode.queries) chart.append(queryMark(columns, episode, query));
  chart.onclick = (event) => {
    const box = chart.getBoundingClientRect();
    const seconds = (episode.seconds * (event.clientX - box.left)) / box.width;
    const distanceTo = (query) => Math.abs(query.start - seconds);
    onTime(episode.queries.reduce((a, b) => (distanceTo(b) < distanceTo(a) ? b : a)).start);
  };
  const legend = make(
    "p",
    { class: "quiet" },
    `${summary} Each mark, from 0 to ${secondsText(episode.seconds)}, is as tall as a query's best quality: `,
    make("span", { class: "key after" }, "matched"),
    " ",
    make("span", { class: "key fault" }, "unmatched"),
    `. The dashed line is the cut at ${data.minQuality}.`,
  );
  return make("div", {}, chart, legend);
}
