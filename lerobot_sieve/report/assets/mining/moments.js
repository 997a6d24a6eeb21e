// Unpacks the columns of mining/page/lookup.py, and reads episodes, queries and clips out of them.

// Where each group's rows begin, given how many rows each has.
function firstRows(counts) {
  const firsts = [];
  let total = 0;
  for (const count of counts) {
    firsts.push(total);
    total += count;
  }
  return firsts;
}

async function unpack(packed) {
  const characters = atob(packed);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at += 1) bytes[at] = characters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const columns = await new Response(stream).json();
  columns.episodes.firstQuery = firstRows(columns.episodes.queryCount);
  columns.queries.firstClip = firstRows(columns.queries.clipCount);
  return columns;
}

// A large run takes a moment to unpack, so that waits for the first look-up.
let unpacked = null;
function lookupColumns() {
  unpacked ??= unpack(data.lookup);
  return unpacked;
}

function rowOf(columns, at) {
  return Object.fromEntries(Object.entries(columns).map(([name, column]) => [name, column?.[at]]));
}

// The robot episode with this index, with its queries in order of time. It is null if the page has no such episode.
function episodeNumbered(columns, index) {
  const at = columns.episodes.index.indexOf(index);
  if (at < 0) return null;
  const episode = rowOf(columns.episodes, at);
  episode.seconds = episode.length / episode.fps;
  episode.queries = [];
  for (let position = episode.firstQuery; position < episode.firstQuery + episode.queryCount; position += 1) {
    const query = rowOf(columns.queries, position);
    episode.queries.push({ ...query, position, start: query.step / data.stepsPerSecond });
  }
  return episode;
}

// In order of merit.
function clipsOf(columns, query) {
  const clips = [];
  for (let at = query.firstClip; at < query.firstClip + query.clipCount; at += 1) {
    const scored = rowOf(columns.clips, at);
    clips.push({ ...scored, ...rowOf(columns.humans, scored.human) });
  }
  return clips;
}

const TIME_TOLERANCE = 0.005; // Times are shown to a hundredth of a second, and may be typed back in.

// How many seconds lie between a query and a time. It is 0 if the query spans that time.
function gapTo(query, seconds) {
  const end = query.start + data.stepsPerQuery / data.stepsPerSecond;
  return Math.max(query.start - TIME_TOLERANCE - seconds, seconds - end - TIME_TOLERANCE, 0);
}

// Queries overlap. Of those that span the time, this is the last to start; if none does, it is the nearest.
function queryAt(episode, seconds) {
  let nearest = episode.queries[0];
  for (const query of episode.queries) {
    if (gapTo(query, seconds) <= gapTo(nearest, seconds)) nearest = query;
  }
  return nearest;
}
