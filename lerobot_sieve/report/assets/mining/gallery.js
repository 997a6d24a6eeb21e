// Shows the rows of mining/page/gallery.py: a query beside its best clips, with pictures and drawings.

function pictureNode(figure, label, hasRoom) {
  if (figure.strip) return clip(figure.strip, FRAMES_PER_CLIP, label);
  if (!hasRoom) return make("p", { class: "quiet" }, "The page has no room for this video.");
  return make("p", { class: "quiet" }, "Its video is missing, changed or unreadable.");
}

function robotFigure(query, bounds) {
  const name = queryName(query.episode, query.step);
  const source = make("p", { class: "quiet" }, `Frame ${query.frame}`, make("br"), query.text);
  const caption = make("figcaption", {}, make("b", { class: "robot" }, name), source);
  return make("figure", {}, pictureNode(query, name, query.hasRoom), handsDrawing(query.hands, bounds, "ink"), caption);
}

function humanFigure(human, bounds, hasRoom) {
  const picture = pictureNode(human, `${human.name}, frame ${human.frame}`, hasRoom);
  const caption = make("figcaption", {}, verdictNode(human), explanationNode(human), sourceNode(human));
  return make("figure", {}, picture, handsDrawing(human.hands, bounds, "after"), caption);
}

function unmatchedNote(query) {
  let detail = "These are the best that were rejected.";
  if (!query.clips.length) detail = NOTHING_RECALLED;
  return make("p", { class: "bad across" }, `No match was kept for this query. ${detail}`);
}

// All the drawings of a row share one scale.
function queryRow(query) {
  const bounds = boundsOf([query, ...query.clips]);
  const row = make("div", { class: "query card" });
  if (!query.isMatched) row.append(unmatchedNote(query));
  row.append(robotFigure(query, bounds));
  for (const human of query.clips) row.append(humanFigure(human, bounds, query.hasRoom));
  return row;
}

function showGallery() {
  const matched = data.gallery.filter((query) => query.isMatched);
  const unmatched = data.gallery.filter((query) => !query.isMatched);
  $("matched").hidden = !matched.length;
  $("matched").append(...matched.map(queryRow));
  $("rejected").hidden = !unmatched.length;
  $("rejected").append(...unmatched.map(queryRow));
  $("sample-size").textContent = `These are ${number(data.gallery.length)} of the ${number(data.queryCount)} queries.`;
}
