// What is shown and chosen, and how the panes are filled from that.

const PHASES = { source: "Front end", ir: "Optimiser" };
const element = (id) => document.getElementById(id);
const isOn = (id) => element(id).getAttribute("aria-pressed") === "true";
let functions = new Map(); // The packed story of each.
let story;
let stage;
let chosen = {};
let requests = 0; // Unpacking takes a while, and only the latest request is to be shown.

function fill(id, ...children) {
  element(id).replaceChildren();
  for (const child of children.flat(3)) if (child) element(id).append(child);
}

// Takes the index and then each function, as page.py packed them.
async function openPage([packedIndex, ...stories]) {
  const index = await unpack(packedIndex);
  fill("functions", index.functions.map((name) => make("option", {}, name)));
  functions = new Map(index.functions.map((name, number) => [name, stories[number]]));
  await show(readAddress());
  document.title = `${index.path} · imugi explain`;
  fill("command", `${index.path} ${index.settings}`);
}

// Says whether it was shown, rather than overtaken.
async function show(address) {
  const request = ++requests;
  const names = [...functions.keys()];
  const name = functions.has(address.function) ? address.function : names[0];
  const packed = functions.get(name);
  element("functions").selectedIndex = names.indexOf(name);
  if (story?.packed !== packed || story.name !== name) {
    const data = await unpack(packed);
    if (request !== requests) return false;
    story = new Story({ ...data, name, packed });
    fill("source", story.source.length && sourceListing(story));
    fill("stages", story.stages.map(stageButton),
      story.removedBy && note(`Then ${story.removedBy} removed this function.`));
  }
  chosen = name === (address.function ?? name) ? address.chosen : {};
  showStage(story.stageNamed(address.stage));
  return true;
}

function remember(isStep) {
  writeAddress({ function: story.name, stage: stage.label, chosen }, isStep);
}

function stageButton(each, index) {
  const phase = (one) => PHASES[one.kind] ?? "Back end";
  const previous = story.stages[index - 1];
  const growth = each.kind === "ir" && each.follows ? each.size - previous.size : 0;
  const size = growth > 0 ? `+${growth}` : growth < 0 ? `−${-growth}` : "";
  return [
    (!previous || phase(previous) !== phase(each)) && make("h2", {}, phase(each)),
    make("button", { "data-stage": index, title: each.label }, make("span", {}, each.title),
      make("small", {}, each.label.slice(each.title.length)),
      make("small", { class: "growth", title: "The change in the number of instructions" }, size)),
  ];
}

function stageView() {
  if (stage.kind === "source") return sourceListing(story);
  if (stage.kind === "dags") return dagBlocks(stage);
  const code = codeListing(story, story.rows(stage, isOn("diff")));
  if (stage.ranges) return liveRanges(story, stage, code);
  code.classList.toggle("chart", stage.kind === "machine" && stage.title === "pipeline");
  return [
    stage.unstaged && note(`Just before, ${stage.unstaged.join(" and ")} changed only attributes.`),
    stage.remarks?.length && remarkList(story, "What the pass says", stage.remarks),
    stage.missed?.length && remarkList(story, "What it could not do", stage.missed),
    stage.checks?.length && remarkList(story, "Checks that stay", stage.checks),
    code,
  ];
}

function showStage(wanted) {
  stage = wanted;
  element("stages").querySelectorAll("button").forEach((button, index) => {
    button.setAttribute("aria-current", index === stage.index);
  });
  const [run, runs] = stage.run ?? [1, 1];
  fill("title", stage.title);
  fill("summary", runs > 1 && `Run ${run} of ${runs}. `, stage.summary);
  element("previous").disabled = stage.index === 0;
  element("next").disabled = stage === story.stages.at(-1);
  fill("view", stageView());
  element("view").scrollTo(0, 0);
  showSide();
  element("source").hidden = stage.kind === "source" || !story.source.length;
  light();
  showPane(document.querySelector(".current")?.id ?? "view");
}

// The CFG keeps its zoom from one stage to the next.
function showSide() {
  const scale = element("side").querySelector(".picture")?.dataset.scale;
  const hasGraph = stage.kind === "ir" && isOn("graph");
  fill("side", stage.frame ? frameTable(stage.frame) : hasGraph && controlFlow(story, stage));
  const frame = element("side").querySelector(".picture");
  if (frame && scale) zoomTo(frame, Number(scale));
}

// A narrow window shows only this pane. What was out of sight has yet to be scrolled to its place.
function showPane(wanted) {
  const isEmpty = (id) => element(id).hidden || !element(id).hasChildNodes();
  const current = isEmpty(wanted) ? "view" : wanted;
  for (const button of element("panes").children) {
    const id = button.dataset.pane;
    button.disabled = isEmpty(id);
    button.setAttribute("aria-current", id === current);
    element(id).classList.toggle("current", id === current);
  }
  document.querySelectorAll("figure .picture").forEach(centre);
  reveal("stages", '[aria-current="true"]');
  reveal("source", ".owned");
  reveal("view", ".owned") || reveal("view", ".lit") || reveal("view", ".added, .removed");
}

// Scrolls only up and down, and only if the first match is out of sight.
function reveal(id, selector) {
  const pane = element(id).querySelector(".tall") ?? element(id);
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
  lightUp(story, stage, chosen);
  const isLit = element("view").querySelector(":is(.lit, .owned):not(.remarks *, .removed, .removed *)");
  fill("why", whyAbsent(story, stage, chosen, Boolean(isLit)));
  reveal("source", ".owned");
}
