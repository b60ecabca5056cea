// The live ranges and the frame.

const LANE = 24;

// Values in no register share as few columns as they can.
function rangeColumns(stage) {
  const columns = new Map(stage.registers.map(([number], column) => [number, column]));
  const ends = [];
  const bars = stage.ranges.toSorted((a, b) => a[2] - b[2]).map(([name, where, start, end]) => {
    if (columns.has(where)) return { name, start, end, column: columns.get(where) };
    const free = ends.findIndex((each) => each <= start);
    const spare = free < 0 ? ends.length : free;
    ends[spare] = end;
    return { name, start, end, column: columns.size + spare, isSpilt: true };
  });
  return [bars, [...stage.registers.map(([, name]) => name), ...ends.map(() => "–")]];
}

function liveRanges(story, stage, code) {
  const [bars, titles] = rangeColumns(stage);
  const width = titles.length * LANE;
  const height = story.listing(stage).length * ROW_HEIGHT;
  const drawn = bars.map(({ name, start, end, column, isSpilt }) => make("svg:g", {
    class: `box bar ${isSpilt ? "spilt" : ""}`,
    "data-value": name,
    transform: `translate(${column * LANE + 2} ${start * ROW_HEIGHT})`,
  },
  make("svg:rect", { width: LANE - 4, height: Math.max((end - start) * ROW_HEIGHT - 1, 3), rx: 3 }),
  end - start >= 1 && make("svg:text", { x: LANE / 2 - 2, y: 11 }, name.slice(1)),
  make("svg:title", {}, `${name} ${story.wholes.get(name) ?? ""}`)));
  return make("div", { class: "picture tall", tabindex: 0, "aria-label": "Live ranges" },
    bars.some((bar) => bar.isSpilt) &&
      note("A value in a column marked – is on the stack, or is made again where it is needed."),
    make("div", { class: "lanes" },
      titles.map((title) => make("span", { style: `width: ${LANE}px` }, title))),
    make("div", { class: "ranges" }, make("svg:svg", { width, height }, drawn), code));
}

function frameTable({ size, cells }) {
  if (!size && !cells.length) return [make("h2", {}, "Frame"), note("This function needs none.")];
  return [
    make("h2", {}, `Frame of ${size} bytes`),
    make("table", { class: "frame" }, cells.map(([offset, kind, label, names]) => make("tr", {},
      make("th", {}, offset === null ? "lower" : `sp+${offset}`),
      make("td", { class: kind }, label, names.map((name) => make("div", {}, valueToken(name))))))),
    note("The stack grows downwards."),
    cells.some(([offset]) => offset === null) &&
      note("Offsets are from where the prologue leaves sp. Each local of variable length lowers it."),
  ];
}
