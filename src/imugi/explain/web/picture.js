// A graph in a frame that scrolls, with zoom and pan.

const MARGIN = 14;
const LEGIBLE = 0.9; // A graph shrinks this far to fit. Beyond that it scrolls, unless asked.
const [LEAST_SCALE, MOST_SCALE] = [0.1, 4];
const PICTURE_BUTTONS = [
  ["out", "−", "Zoom out"], ["in", "+", "Zoom in"],
  ["fit", "fit", "Show it all"], ["widen", "wide", "Full width"],
];

function picture(caption, layout, parts) {
  const [width, height] = layout.size.map((each) => each + 2 * MARGIN);
  const viewBox = `${-MARGIN} ${-MARGIN} ${width} ${height}`;
  const style = `width: ${width}px; min-width: ${width * LEGIBLE}px`;
  const buttons = PICTURE_BUTTONS.map(([action, text, title]) =>
    make("button", { "data-action": action, title, "aria-label": title }, text));
  const frame = make("div", { class: "picture", tabindex: 0, role: "group", "aria-label": caption },
    make("svg:svg", { class: "graph", viewBox, style }, parts));
  frame.addEventListener("wheel", zoomByWheel, { passive: false });
  frame.addEventListener("pointerdown", startPanning);
  return make("figure", {}, make("figcaption", {}, make("span", {}, caption), buttons), frame);
}

function scaleOf(frame) {
  const graph = frame.firstChild;
  return graph.getBoundingClientRect().width / graph.viewBox.baseVal.width;
}

// What is at the point (x, y) of the window stays there. By default that is the frame's middle.
function zoomTo(frame, scale, x, y) {
  const graph = frame.firstChild;
  const [outer, before] = [frame.getBoundingClientRect(), graph.getBoundingClientRect()];
  [x, y] = [x ?? outer.x + outer.width / 2, y ?? outer.y + outer.height / 2];
  frame.dataset.scale = Math.min(Math.max(scale, LEAST_SCALE), MOST_SCALE);
  graph.style.width = graph.style.minWidth = `${frame.dataset.scale * graph.viewBox.baseVal.width}px`;
  const after = graph.getBoundingClientRect();
  const growth = after.width / before.width;
  frame.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
}

function zoomToFit(frame) {
  const { width, height } = frame.firstChild.viewBox.baseVal;
  const isCutShort = frame.scrollHeight > frame.clientHeight;
  const room = isCutShort ? frame.clientHeight : frame.closest("#view, #side").clientHeight;
  zoomTo(frame, Math.min((frame.clientWidth - 1) / width, (room - 1) / height, 1));
}

const ZOOMS = {
  in: (frame) => zoomTo(frame, scaleOf(frame) * 1.25),
  out: (frame) => zoomTo(frame, scaleOf(frame) / 1.25),
  fit: zoomToFit,
};

// A pinch on a trackpad comes as a wheel with Ctrl.
function zoomByWheel(event) {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  const frame = event.currentTarget;
  zoomTo(frame, scaleOf(frame) * 2 ** (-event.deltaY / 300), event.clientX, event.clientY);
}

// A finger pans by itself, and so does a scroll bar.
function startPanning(down) {
  const frame = down.currentTarget;
  if (down.pointerType !== "mouse" || down.button || down.target === frame) return;
  const upright = frame.scrollHeight > frame.clientHeight ? frame : frame.closest("#view, #side");
  const [left, top] = [frame.scrollLeft + down.clientX, upright.scrollTop + down.clientY];
  const pan = (move) => {
    frame.scrollLeft = left - move.clientX;
    upright.scrollTop = top - move.clientY;
  };
  addEventListener("pointermove", pan);
  addEventListener("pointerup", () => removeEventListener("pointermove", pan), { once: true });
}

// Brings the lit box, or else the first, into sight.
function centre(frame) {
  const box = frame.querySelector(".box.lit, .box.owned") ?? frame.querySelector(".box");
  const [inner, outer] = [box.getBoundingClientRect(), frame.getBoundingClientRect()];
  frame.scrollBy(inner.x + inner.width / 2 - outer.x - outer.width / 2,
    inner.y - outer.y - outer.height / 3);
}
