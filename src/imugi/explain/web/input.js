// What clicks, keys and the browser's own buttons do.

const LEAST_DRAG = 5; // Pixels. Such a click ends a selection or a pan, and chooses nothing.
const clamp = (index, count) => Math.max(Math.min(index, count - 1), 0);
let pressed = { x: 0, y: 0 };

function goToStage(index, isStep = true) {
  showStage(story.stages[clamp(index, story.stages.length)]);
  remember(isStep);
}

async function goToFunction(index, isStep = true) {
  const name = [...functions.keys()][clamp(index, functions.size)];
  if (await show({ function: name, stage: "", chosen: {} })) remember(isStep);
}

function choose(choice) {
  chosen = choice.name ? { name: story.wholes.get(choice.name) ?? choice.name } : choice;
  light();
  remember(false);
}

// Steps through the values and instructions of this stage, or through the lines of the source.
function chooseNext(step) {
  const isSource = stage.kind === "source";
  const nodes = element("view").querySelectorAll(
    isSource ? ".row" : ":is([data-value], [data-owner]):not(.remarks *, .removed, .removed *)");
  const whole = (name) => story.wholes.get(name) ?? name;
  const keys = [...new Set([...nodes].map(({ dataset }) =>
    isSource ? Number(dataset.place) : whole(dataset.value ?? dataset.owner)))];
  if (!keys.length) return;
  const now = keys.indexOf(isSource ? chosen.place : chosen.name);
  const next = keys.at(now < 0 ? Math.min(step, 0) : (now + step) % keys.length);
  choose(isSource ? { place: next } : { name: next });
  reveal("view", ".lit, .owned");
}

function toggle(id) {
  element(id).setAttribute("aria-pressed", !isOn(id));
  showStage(stage);
}

function widen() {
  document.body.classList.toggle("wide");
  document.querySelectorAll("figure .picture").forEach(centre);
}

function switchTheme() {
  const style = document.documentElement.style;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

// Each is told whether it is a step of its own in the history: a key that is held makes just one.
const KEYS = {
  j: (isStep) => goToStage(stage.index + 1, isStep),
  k: (isStep) => goToStage(stage.index - 1, isStep),
  ArrowRight: (isStep) => KEYS.j(isStep),
  ArrowLeft: (isStep) => KEYS.k(isStep),
  Home: () => goToStage(0),
  End: () => goToStage(Infinity),
  n: () => chooseNext(1),
  p: () => chooseNext(-1),
  Escape: () => (document.body.classList.contains("wide") ? widen() : choose({})),
  "]": (isStep) => goToFunction(element("functions").selectedIndex + 1, isStep),
  "[": (isStep) => goToFunction(element("functions").selectedIndex - 1, isStep),
  f: () => element("functions").focus(),
  d: () => toggle("diff"),
  g: () => toggle("graph"),
  w: widen,
  t: switchTheme,
  "?": () => element("keys").showModal(),
};
const ZOOM_KEYS = { "+": "in", "=": "in", "-": "out", 0: "fit" };
const BUTTON_KEYS = { diff: "d", graph: "g", theme: "t", help: "?", previous: "k", next: "j" };

// Many keyboards need AltGr, which may come as Ctrl with Alt, or a Mac's Option to type a bracket.
function isBrowsersKey({ key, metaKey, ctrlKey, altKey }) {
  return metaKey || (altKey ? key !== "[" && key !== "]" : ctrlKey);
}

function onKey(event) {
  const { key, target } = event;
  const frame = target.closest(".picture");
  if (!story || isBrowsersKey(event) || element("keys").open) return;
  if (frame && /^(Arrow|Home|End)/.test(key)) return;
  if (target === element("functions")) {
    if (key !== "Enter" && key !== "Escape") return;
    element("view").focus();
  } else if (frame?.matches("figure *") && Object.hasOwn(ZOOM_KEYS, key)) ZOOMS[ZOOM_KEYS[key]](frame);
  else if (Object.hasOwn(KEYS, key)) KEYS[key](!event.repeat);
  else return;
  event.preventDefault();
}

function onButton(button) {
  const { stage: index, pane, action } = button.dataset;
  if (index) {
    goToStage(Number(index));
    showPane("view");
  } else if (pane) showPane(pane);
  else if (action === "widen") widen();
  else if (action) ZOOMS[action](button.closest("figure").querySelector(".picture"));
  else if (button.id) KEYS[BUTTON_KEYS[button.id]](true);
}

function onClick(event) {
  if (!story) return;
  const button = event.target.closest("button");
  if (button) return onButton(button);
  const data = event.target.closest("[data-value], [data-owner], [data-place]")?.dataset;
  if (!data || Math.hypot(event.clientX - pressed.x, event.clientY - pressed.y) >= LEAST_DRAG) return;
  const isInView = element("view").contains(event.target);
  if (data.value || data.owner) choose({ name: data.value ?? data.owner });
  else choose({ place: parseInt(data.place) });
  if (!isInView) reveal("view", ".owned") || reveal("view", ".lit");
}

function listenToFunctionList() {
  const list = element("functions");
  let isByMouse = false; // Then the keys go back to the stages; one who types goes on typing.
  list.onpointerdown = () => (isByMouse = true);
  list.onblur = () => (isByMouse = false);
  list.onchange = () => {
    goToFunction(list.selectedIndex);
    if (isByMouse) element("view").focus();
  };
}

listenToFunctionList();
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("pointerdown", (event) => (pressed = { x: event.clientX, y: event.clientY }));
addEventListener("hashchange", () => functions.size && show(readAddress()));
