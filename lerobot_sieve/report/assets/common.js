"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 1e-9);
const SVG_TAGS = new Set(["svg", "polyline", "line", "circle", "rect", "text"]);

// Strings become text nodes, so a dataset's text is never read as markup.
function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

function showTotals(totals) {
  $("totals").replaceChildren(...totals.map(([big, small]) => make("div", {}, make("b", {}, big), " ", make("span", { class: "quiet" }, small))));
}

// Each row is {label, before, after, note}.
function showBars(id, rows, stacked = false) {
  const most = largest(rows.flatMap((row) => [row.before, row.after]));
  const fill = (value) => make("i", { style: `width:${(100 * value) / most}%` });
  const cells = rows.flatMap((row) => [
    make("span", { title: row.label, class: row.isBad ? "bad" : "" }, row.label || "(no task)"),
    make("span", { class: stacked ? "bar stacked" : "bar" }, fill(row.before), fill(row.after)),
    make("span", {}, row.note),
  ]);
  $(id).replaceChildren(...cells);
}

// One timer plays everything that is on screen, so a robot and its matches stay in step.
const players = new Map();
const onScreen = new Set();
const watcher = new IntersectionObserver((entries) => {
  for (const entry of entries) onScreen[entry.isIntersecting ? "add" : "delete"](entry.target);
});
let tick = 0;
let isPaused = false;

function play(node, drawTick) {
  players.set(node, drawTick);
  watcher.observe(node);
  drawTick(tick);
  return node;
}

function clip(strip, frames, label) {
  const node = make("div", { class: "clip", role: "img", "aria-label": label, title: label });
  node.style.backgroundImage = `url(${strip})`;
  return play(node, (now) => node.style.setProperty("--frame", (now % frames) / (frames - 1)));
}

function setPaused(value) {
  isPaused = value;
  $("play").setAttribute("aria-pressed", value);
  $("play").textContent = value ? "Play clips" : "Pause clips";
}

$("play").onclick = () => setPaused(!isPaused);
setPaused(matchMedia("(prefers-reduced-motion: reduce)").matches);
setInterval(() => {
  if (isPaused) return;
  tick += 1;
  for (const node of onScreen) players.get(node)(tick);
}, 160);
