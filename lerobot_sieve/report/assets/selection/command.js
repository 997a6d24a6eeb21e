// The budget's bar, and the command that writes just what the page shows.

const MAX_DECISIONS_IN_A_COMMAND = 100; // A matter of looks. Windows takes commands of up to 8,191 characters.

const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;
const ascending = (indices) => [...indices].sort(inNaturalOrder);
const shellQuoted = (text) => `'${text.replaceAll("'", `'"'"'`)}'`;
const newRoot = () => `${data.command.name}-${cut.written.length}`;

function chosenFlags() {
  const flags = {};
  if (budget !== null) flags.keep_episodes = budget;
  if (pinned.size) flags.include_episodes = ascending(pinned);
  if (excluded.size) flags.exclude_episodes = ascending(excluded);
  return { ...flags, new_root: newRoot(), number_if_taken: true };
}

function shellCommand() {
  const words = Object.entries(chosenFlags()).map(([name, value]) =>
    Array.isArray(value) ? `--${name}=${shellQuoted(JSON.stringify(value))}` : `--${name}=${value}`,
  );
  return [data.command.shell, ...words].join(" ");
}

function pythonCommand() {
  const kept = budget === null ? '"auto"' : `keep_episodes=${budget}`;
  const [included, leftOut] = [pinned, excluded].map((indices) => JSON.stringify(ascending(indices)));
  const overrides = `include_episodes=${included}, exclude_episodes=${leftOut}`;
  const destination = `"${newRoot()}", "${data.command.format}", number_if_taken=True`;
  return `selection.with_budget(${kept}).with_overrides(${overrides}).write(${destination})`;
}

// A browser renames a download whose name is taken, so other decisions need another name, or an old file would be read.
function configFile() {
  const text = JSON.stringify({ ...data.command.flags, ...chosenFlags() });
  let hash = 0;
  for (const character of text) hash = (Math.imul(hash, 65599) + character.codePointAt(0)) >>> 0;
  return { name: `${newRoot()}-${hash.toString(36)}.json`, text };
}

function commandAndNote() {
  if (!cut.kept.length) return ["", "Every episode is dropped, so there is nothing to write."];
  if (data.command.shell === null) {
    return [pythonCommand(), "Only Python can make this selection. Run this where it is called `selection`."];
  }
  if (pinned.size + excluded.size <= MAX_DECISIONS_IN_A_COMMAND) return [shellCommand(), ""];
  return [`lerobot-sieve select --config_path=${configFile().name}`, "Save the file first, and run this in its folder."];
}

function showCommand() {
  const [command, note] = commandAndNote();
  $("command").textContent = command;
  $("command-note").textContent = note;
  $("command-note").hidden = !note;
  $("copy").disabled = !command;
  $("save").disabled = !command;
  $("budget").value = budget ?? cut.kept.length;
  $("share").textContent = percent(cut.kept.length / total);
  $("auto").setAttribute("aria-pressed", budget === null);
}

function copyCommand() {
  getSelection().selectAllChildren($("command")); // Where there is no clipboard to write to, the user can copy this.
  navigator.clipboard?.writeText($("command").textContent);
}

function saveConfigFile() {
  const { name, text } = configFile();
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  make("a", { href, download: name }).click();
  $("command-note").textContent = `To use the file, run: lerobot-sieve select --config_path=${name}`;
  $("command-note").hidden = false;
}

function startBudgetBar() {
  const thenShow = (change) => () => {
    change();
    showChoices();
    showTable();
  };
  $("budget").max = total;
  $("budget").oninput = thenShow(() => setBudget(Number($("budget").value)));
  $("auto").onclick = thenShow(() => setBudget(null));
  $("reset").onclick = thenShow(resetChoices);
  $("copy").onclick = copyCommand;
  $("save").onclick = saveConfigFile;
  $("auto").hidden = !isJudged;
  $("save").hidden = data.command.shell === null;

  // The style sheet keeps whatever is scrolled to, such as the focus, this far from the top.
  const noteHeight = () => document.documentElement.style.setProperty("--bar", `${$("budget-bar").offsetHeight}px`);
  new ResizeObserver(noteHeight).observe($("budget-bar"));
}
