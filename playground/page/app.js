// Joins the editors, the compiler and the view. The address names the work: an example or a link.

import { Compiler } from "./compiler.js";
import { Editor } from "./editor.js";
import { fromLink, isLink, toLink } from "./links.js";
import { findProblems } from "./problems.js";
import { keep, recall } from "./storage.js";
import { View } from "./view.js";

const PAUSE = 250; // Milliseconds without a keystroke, after which the work is compiled.
const STAMP = new URL(document.currentScript.src).search; // See build.py.
const element = (id) => document.getElementById(id);
const editors = {
  program: new Editor(element("program"), "Program", onEdit),
  plugin: new Editor(element("plugin"), "Plug-in", onEdit),
  flags: new Editor(element("flags"), "Flags", onEdit),
};
const compiler = new Compiler(`compiler/worker.js${STAMP}`,
  { progress: onProgress, started: onStarted, done: onDone, failed: onFailed });
const view = new View(element("view"), `view.html${STAMP}`, { shown: onShown, address: onMoved, theme: switchTheme });

let examples;
let opened; // The work's `address`, its `original`, its `view`, and whether it `isHeld` for a click.
let pause;
let startedAt;
let hasRunOwnPlugin = false; // One that is no example's.

function currentWork() {
  const texts = Object.entries(editors).map(([name, editor]) => [name, editor.text]);
  return { ...Object.fromEntries(texts), language: element("language").value, view: opened.view };
}

// Only what differs from the original is kept, so an untouched example follows a newer playground.
function save() {
  const changes = Object.entries(currentWork()).filter(([name, value]) => value !== opened.original[name]);
  const isEdited = changes.some(([name]) => name !== "view");
  const draft = isEdited ? currentWork() : Object.fromEntries(changes);
  element("unsaved").hidden = keep(`draft ${opened.address}`, { ...draft, isHeld: opened.isHeld });
}

function setState(state, text) {
  document.body.dataset.state = state;
  element("status").textContent = text;
  element("stop").hidden = state !== "busy";
  element("run").hidden = state !== "stopped";
  element("progress").hidden = true;
}

async function openAddress() {
  const address = location.hash.slice(1) || recall("last") || Object.keys(examples)[0];
  history.replaceState(null, "", `#${address}`);
  clearTimeout(pause);
  try {
    if (!isLink(address) && !Object.hasOwn(examples, address)) {
      throw new Error("This address names no example, and is not a link that Share made.");
    }
    const original = isLink(address) ? await fromLink(address) : examples[address];
    if (location.hash === `#${address}`) openWork(address, original);
  } catch (error) {
    openWork(address, { language: "ll", program: "", plugin: "", flags: "", view: "", error });
  }
}

// Each job forgets what a plug-in declares, but only a new worker forgets what it did to Python.
function forgetPlugins() {
  if (hasRunOwnPlugin) compiler.stop();
  hasRunOwnPlugin = false;
}

function openWork(address, original) {
  forgetPlugins();
  const work = { ...original, isHeld: isLink(address) && !original.error, ...recall(`draft ${address}`) };
  opened = { address, original, view: work.view, isHeld: work.isHeld, isShown: false };
  element("examples").value = Object.hasOwn(examples, address) ? address : "";
  element("hint").textContent = original.hint ?? "";
  element("language").value = work.language;
  element("held").hidden = !work.isHeld;
  element("waiting").hidden = false;
  element("output").textContent = "";
  editors.program.open(work.program, work.language);
  editors.plugin.open(work.plugin, "py");
  editors.flags.open(work.flags, "flags");
  if (original.error && !work.program) {
    compiler.stop();
    return setState("error", original.error.message);
  }
  keep("last", original.error ? null : address);
  if (!work.isHeld) return compile();
  compiler.stop();
  showPane("plugin");
  setState("held", "Waiting for you to run it");
}

function onEdit() {
  save();
  clearTimeout(pause);
  pause = setTimeout(compile, PAUSE);
}

function compile() {
  if (opened.isHeld) return;
  clearTimeout(pause);
  if (!compiler.isBusy) setState("busy", "Starting…");
  const work = currentWork();
  hasRunOwnPlugin ||= work.plugin !== "" && !Object.values(examples).some((each) => each.plugin === work.plugin);
  compiler.compile(work);
}

function onProgress({ what, done, total }) {
  const isLoaded = done === total;
  setState("busy", isLoaded ? `Starting ${what}…` : `Loading ${what}, ${(total / 1e6).toFixed(0)} MB…`);
  Object.assign(element("progress"), { hidden: isLoaded, max: total, value: done });
}

function onStarted() {
  startedAt = performance.now();
  setState("busy", "Compiling…");
}

// A plug-in can make the worker say anything, so this is only ever shown as text.
function onDone({ status, output, packed }) {
  element("output").textContent = output.trimEnd();
  const problems = findProblems(output, currentWork());
  for (const [name, editor] of Object.entries(editors)) editor.mark(problems[name]);
  if (status !== 0) return setState("error", "It does not compile");
  if (!packed.length) return setState("done", "Nothing was compiled");
  view.show(packed, opened.isShown ? undefined : opened.view);
  opened.isShown = true;
}

function onShown() {
  if (!opened.isShown) return;
  element("waiting").hidden = true;
  if (!compiler.isBusy) setState("done", `Compiled in ${((performance.now() - startedAt) / 1000).toFixed(1)} s`);
}

function onFailed({ message }) {
  element("output").textContent = `playground: error: ${message}`;
  setState("stopped", "The compiler has stopped");
}

// This leaves the saved text alone, which another tab may have edited since.
function onMoved({ address }) {
  if (!opened.isShown) return;
  opened.view = address;
  keep(`draft ${opened.address}`, { ...recall(`draft ${opened.address}`), view: address });
}

function setTheme(theme) {
  document.documentElement.style.colorScheme = theme;
  view.setTheme(theme);
}

function switchTheme() {
  const systems = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.style.colorScheme || systems) === "dark" ? "light" : "dark";
  keep("theme", theme === systems ? null : theme);
  setTheme(theme);
}

function showPane(name) {
  document.body.dataset.pane = name;
  for (const button of document.querySelectorAll("nav button")) {
    button.setAttribute("aria-current", button.dataset.pane === name);
  }
}

const BUTTONS = {
  run: compile,
  theme: switchTheme,
  about: () => element("about-dialog").showModal(),
  allow() {
    opened.isHeld = false;
    element("held").hidden = true;
    save();
    showPane("result");
    compile();
  },
  stop() {
    clearTimeout(pause);
    compiler.stop();
    setState("stopped", "Stopped");
  },
  reset() {
    const { original } = opened;
    forgetPlugins();
    Object.assign(opened, { view: original.view, isShown: false });
    element("language").value = editors.program.language = original.language;
    for (const [name, editor] of Object.entries(editors)) editor.text = original[name];
    compile();
  },
  async share() {
    try {
      element("link").value = new URL(`#${await toLink(currentWork())}`, location);
    } catch (error) {
      return setState("error", error.message);
    }
    element("share-dialog").showModal();
    element("link").select();
  },
  // The newer clipboard API is missing from a page that a classroom's server sends without HTTPS.
  copy() {
    element("link").select();
    document.execCommand("copy");
  },
};

async function start() {
  if (location.protocol === "file:") {
    return setState("error", "The playground must come from a web server, and not from a file.");
  }
  setTheme(recall("theme") ?? "");
  examples = await (await fetch("examples.json", { cache: "no-cache" })).json();
  const choices = Object.entries(examples).map(([name, { title }]) => new Option(title, name));
  element("examples").append(Object.assign(new Option("From a link", ""), { hidden: true }), ...choices);
  element("examples").onchange = () => (location.hash = element("examples").value);
  element("language").onchange = () => {
    editors.program.language = element("language").value;
    onEdit();
  };
  for (const [id, action] of Object.entries(BUTTONS)) element(id).onclick = action;
  for (const button of document.querySelectorAll("nav button")) {
    button.onclick = () => showPane(button.dataset.pane);
  }
  addEventListener("hashchange", openAddress);
  openAddress();
}

start();
