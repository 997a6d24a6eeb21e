// Going through the flagged episodes: which one is open, and what each key does.

const SHOWN_IN_THE_QUEUE = 14; // A matter of looks.

const flagged = [hasFault, isOdd, isCopy].flatMap((isOfLevel) => everyone.filter(isOfLevel));

const review = {
  queue: [], // What Next and Back go through.
  place: 0, // In the queue. It stays where it is while an episode from elsewhere is open.
  at: undefined,
  isComparing: hasTarget,
};

function kindOptions() {
  const counts = new Map();
  for (const at of flagged) counts.set(kindOf(at), (counts.get(kindOf(at)) ?? 0) + 1);
  return Array.from(counts, ([kind, count]) => make("option", { value: kind }, `${kindText(kind)} (${number(count)})`));
}

function queueFor(choice) {
  if (choice === "all") return data.order.toReversed();
  if (choice === "nearest") return data.order;
  if (choice === "flagged") return flagged;
  return flagged.filter((at) => kindOf(at) === choice);
}

function startQueue() {
  review.queue = queueFor($("kind").value);
  const firstUndecided = review.queue.findIndex((at) => !isDecided(at));
  watch(review.queue[Math.max(0, firstUndecided)]);
}

// What is shown

function showEpisodePanes() {
  const shown = [[review.at, taskOf(review.at)]];
  const peer = peerOf(review.at);
  const target = review.isComparing ? targetOf(review.at) : undefined;
  if (review.isComparing && !hasTarget && peer !== undefined) shown.push([peer, `Episode ${indexOf(peer)}, its nearest sound peer`]);
  showPanes(shown, target);
}

function queueButton(at) {
  const state = isDecided(at) ? `, which you ${isPinned(at) ? "kept" : "dropped"}` : "";
  const attributes = {
    id: `queued-${indexOf(at)}`,
    type: "button",
    class: [hasFault(at) && "bad", isPinned(at) && "is-pinned", isExcluded(at) && "is-excluded"].filter(Boolean).join(" "),
    "aria-current": at === review.at,
    "aria-label": `Episode ${indexOf(at)}${state}`,
    onclick: () => watch(at),
  };
  return make("button", attributes, indexOf(at));
}

function showQueue() {
  const hadFocus = $("queue").contains(document.activeElement);
  const first = review.place - (review.place % SHOWN_IN_THE_QUEUE);
  $("queue").replaceChildren(...review.queue.slice(first, first + SHOWN_IN_THE_QUEUE).map(queueButton));
  if (hadFocus) $(`queued-${indexOf(review.at)}`)?.focus();
  const decided = review.queue.filter(isDecided).length;
  $("progress").textContent = `${number(decided)} of ${number(review.queue.length)} decided`;
}

function levelText(at) {
  if (hasFault(at)) return `fault: ${kindText(kindOf(at))}`;
  if (isOdd(at)) return `odd: ${kindText(kindOf(at))}`;
  return kindOf(at) ?? standingOf(at);
}

function showReview() {
  const at = review.at;
  const standing = [cut.isKept[at] ? "kept" : "dropped", levelText(at)].filter(Boolean);
  $("watched").textContent = `Episode ${indexOf(at)}`;
  $("standing").textContent = standing.join(" · ");
  $("standing").className = cut.isKept[at] ? "kept" : "bad";
  $("why").textContent = reasonOf(at);
  $("keep").setAttribute("aria-pressed", isPinned(at));
  $("drop").setAttribute("aria-pressed", isExcluded(at));
  $("compare").setAttribute("aria-pressed", review.isComparing);
  $("keep").disabled = !canDecide(at);
  $("drop").disabled = !canDecide(at);
  $("undo").disabled = !undoSteps.length;
  $("compare").disabled = (hasTarget ? targetOf(at) : peerOf(at)) === undefined;
  showQueue();
}

// What the reader does

function watch(at) {
  review.at = at;
  if (review.queue.includes(at)) review.place = review.queue.indexOf(at);
  showEpisodePanes();
  stopAt((verdictOf(at)?.start ?? data.keptFrom[at]) - data.keptFrom[at]);
  setPlaying(!isPaused);
  showReview();
}

function openEpisode(at) {
  watch(at);
  $("review").scrollIntoView();
  $("viewer").focus({ preventScroll: true });
}

function moveInQueue(step) {
  const isInQueue = review.queue[review.place] === review.at;
  const at = review.queue[isInQueue ? review.place + step : review.place];
  if (at !== undefined) watch(at);
}

function decideAndMoveOn(decision) {
  if (!canDecide(review.at)) return;
  decide(review.at, decision);
  showChoices();
  if (review.queue[review.place] === review.at) moveInQueue(1);
}

function undoAndGoBack() {
  const at = undoChoice();
  showChoices();
  if (at !== undefined) watch(at);
}

function toggleComparing() {
  review.isComparing = !review.isComparing;
  showEpisodePanes();
  showReview();
}

// By its key, each action and the id of its button.
const ACTIONS = {
  n: { id: "next-episode", run: () => moveInQueue(1) },
  b: { id: "back", run: () => moveInQueue(-1) },
  k: { id: "keep", run: () => decideAndMoveOn("keep") },
  d: { id: "drop", run: () => decideAndMoveOn("drop") },
  u: { id: "undo", run: undoAndGoBack },
  c: { id: "compare", run: toggleComparing },
  p: { id: "playing", run: () => setPlaying(!player.isPlaying) },
  ",": { run: () => stepFrames(-1) },
  ".": { run: () => stepFrames(1) },
};

function isViewerInSight() {
  const { top, bottom } = $("viewer").getBoundingClientRect();
  return bottom > $("budget-bar").getBoundingClientRect().bottom && bottom > 0 && top < innerHeight;
}

function pressKey(event) {
  const action = ACTIONS[event.key.toLowerCase()];
  const isTyping = event.target.matches("input[type=search], #filter");
  if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // Nothing is decided about an episode that the reader cannot see.
  if (isViewerInSight()) action.run();
  $("review").scrollIntoView({ block: "nearest" });
}

function startReview() {
  $("review-heading").textContent = flagged.length ? `${plural(flagged.length, "episode")} to review` : "Nothing is flagged";
  if (hasTarget) {
    $("review-heading").textContent = "Beside the target";
    $("kind").append(make("option", { value: "nearest" }, "Best matches first"));
  }
  if (flagged.length) $("kind").append(make("option", { value: "flagged" }, "All flagged"), ...kindOptions());
  $("kind").append(make("option", { value: "all" }, "Every episode, worst first"));
  $("kind").onchange = startQueue;
  for (const { id, run } of Object.values(ACTIONS)) {
    if (id) $(id).onclick = run;
  }
  document.onkeydown = pressKey;
  startPlayer();
  startQueue();
}
