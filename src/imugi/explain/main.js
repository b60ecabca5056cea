// What is shown and chosen, and how clicks and keys change it.

const PHASES = { source: "Front end", ir: "Optimiser" };
const element = (id) => document.getElementById(id);
const isOn = (id) => element(id).getAttribute("aria-pressed") === "true";
let story;
let stage;
let chosen = {}; // A value's `name`, or a source line's `place`.

function fill(id, ...children) {
  element(id).replaceChildren();
  for (const child of children.flat(3)) if (child) element(id).append(child);
}

async function showFunction(index, stageIndex = 0) {
  const list = element("functions");
  list.selectedIndex = Math.max(Math.min(index, list.length - 1), 0);
  const wanted = list.selectedIndex;
  const data = await unpack(wanted + 1);
  if (wanted !== list.selectedIndex) return;
  story = new Story(data);
  chosen = {};
  fill("source", story.source.length && sourceListing(story));
  fill("stages", story.stages.map(stageButton),
    story.removedBy && note(`Then ${story.removedBy} removed this function.`));
  showStage(stageIndex);
}

function stageButton(each, index) {
  const phase = (one) => PHASES[one.kind] ?? "Back end";
  const previous = story.stages[index - 1];
  const growth = each.kind === "ir" && each.follows ? each.size - previous.size : 0;
  const size = growth > 0 ? `+${growth}` : growth < 0 ? `−${-growth}` : "";
  return [
    (!previous || phase(previous) !== phase(each)) && make("h2", {}, phase(each)),
    make("button", { "data-stage": index }, make("span", {}, each.title),
      make("small", { title: "The change in the number of instructions" }, size)),
  ];
}

function stageView() {
  if (stage.kind === "source") return sourceListing(story);
  if (stage.kind === "dags") return dagBlocks(stage);
  const code = codeListing(story, story.rows(stage, isOn("diff")));
  if (stage.ranges) return liveRanges(story, stage, code);
  return [
    stage.remarks?.length && remarkList("What the pass says", stage.remarks),
    stage.checks?.length && remarkList("Checks that stay", stage.checks),
    code,
  ];
}

function showStage(index) {
  stage = story.stages[Math.max(Math.min(index, story.stages.length - 1), 0)];
  history.replaceState(null, "", `#${element("functions").selectedIndex}/${stage.index}`);
  element("stages").querySelectorAll("button").forEach((button, each) => {
    button.setAttribute("aria-current", each === stage.index);
    if (each === stage.index) button.scrollIntoView({ block: "nearest" });
  });
  fill("title", stage.title);
  fill("summary", stage.summary);
  fill("view", stageView());
  const hasGraph = stage.kind === "ir" && isOn("graph");
  fill("side", stage.frame ? frameTable(stage.frame) : hasGraph && controlFlow(story, stage));
  element("source").hidden = stage.kind === "source" || !story.source.length;
  element("view").scrollTo(0, 0);
  light();
  reveal("view", ".lit, .owned") || reveal("view", ".added, .removed");
}

// Scrolls only up and down, and only if the first match is out of sight.
function reveal(id, selector) {
  const pane = element(id);
  const target = [...pane.querySelectorAll(selector)].find((each) => !each.closest(".remarks"));
  if (!target) return false;
  const [inner, outer] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.top < outer.top || inner.top + ROW_HEIGHT > outer.bottom) {
    pane.scrollBy(0, inner.top - outer.top - outer.height / 3);
  }
  return true;
}

function light() {
  fill("inspector", inspect(story, stage, chosen));
  const names = chosen.name ? story.aliases(chosen.name, stage) : new Set();
  const ir = story.irAt(stage);
  const heir = chosen.name && story.heir(chosen.name, stage);
  const proofs = new Set(factsOf(story, heir, ir).flatMap((fact) => fact.why.map((why) => why[1])));
  const defined = story.lines.find((line) => line.place && line.owner === chosen.name);
  const place = String(chosen.place ?? defined?.place);
  for (const node of document.querySelectorAll("[data-value], [data-owner], [data-place], [data-line]")) {
    const data = node.dataset;
    const isFromPlace = data.place === place && (chosen.place || node.classList.contains("source"));
    node.classList.toggle("lit", names.has(data.value) || names.has(data.node));
    node.classList.toggle("owned", Boolean(names.has(data.owner) || isFromPlace));
    node.classList.toggle("proof", proofs.has(Number(data.line)));
  }
  reveal("source", ".owned");
}

function choose(choice) {
  chosen = choice.name ? { name: story.wholes.get(choice.name) ?? choice.name } : choice;
  light();
}

// Steps through the values of this stage, or through the lines of the source.
function chooseNext(step) {
  const isSource = stage.kind === "source";
  const nodes = element("view").querySelectorAll(
    isSource ? ".row" : "[data-value]:not(.remarks *, .removed *)");
  const keys = [...new Set([...nodes].map(({ dataset }) =>
    isSource ? dataset.place : story.wholes.get(dataset.value) ?? dataset.value))];
  if (!keys.length) return;
  const now = keys.indexOf(isSource ? chosen.place : chosen.name);
  const next = keys.at(now < 0 ? Math.min(step, 0) : (now + step) % keys.length);
  choose(isSource ? { place: next } : { name: next });
  reveal("view", ".lit, .owned");
}

function toggle(id) {
  element(id).setAttribute("aria-pressed", !isOn(id));
  showStage(stage.index);
}

function switchTheme() {
  const style = document.documentElement.style;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

const KEYS = {
  j: () => showStage(stage.index + 1),
  k: () => showStage(stage.index - 1),
  ArrowRight: () => KEYS.j(),
  ArrowLeft: () => KEYS.k(),
  Home: () => showStage(0),
  End: () => showStage(Infinity),
  n: () => chooseNext(1),
  p: () => chooseNext(-1),
  Escape: () => choose({}),
  "]": () => showFunction(element("functions").selectedIndex + 1),
  "[": () => showFunction(element("functions").selectedIndex - 1),
  f: () => element("functions").focus(),
  d: () => toggle("diff"),
  g: () => toggle("graph"),
  t: switchTheme,
  "?": () => element("keys").showModal(),
};

function onKey(event) {
  const isModified = (event.ctrlKey || event.metaKey || event.altKey) && !"[]".includes(event.key);
  if (isModified || element("keys").open) return;
  if (event.target === element("functions")) {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    element("view").focus();
  } else if (Object.hasOwn(KEYS, event.key)) KEYS[event.key]();
  else return;
  event.preventDefault();
}

function onClick(event) {
  const data = event.target.closest("[data-stage], [data-value], [data-owner], [data-place]")?.dataset;
  if (!data || !getSelection().isCollapsed) return;
  if (data.stage) showStage(Number(data.stage));
  else if (data.value || data.owner) choose({ name: data.value ?? data.owner });
  else choose({ place: data.place });
  if (!element("view").contains(event.target)) reveal("view", ".owned") || reveal("view", ".lit");
}

async function start() {
  const { path, settings, functions } = await unpack(0);
  document.title = `${path} · imugi explain`;
  fill("command", `${path} ${settings}`);
  fill("functions", functions.map((name) => make("option", {}, name)));
  const [index, stageIndex] = location.hash.slice(1).split("/").map((each) => parseInt(each) || 0);
  await showFunction(index, stageIndex);
  const list = element("functions");
  let isByMouse = false; // Then the keys go back to the stages; one who types goes on typing.
  list.onpointerdown = () => (isByMouse = true);
  list.onblur = () => (isByMouse = false);
  list.onchange = () => {
    showFunction(list.selectedIndex);
    if (isByMouse) element("view").focus();
  };
  for (const [id, key] of Object.entries({ diff: "d", graph: "g", theme: "t", help: "?" })) {
    element(id).onclick = KEYS[key];
  }
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", onClick);
}

start();
