// The CFG, the DAGs, the live ranges and the frame. layout.py has placed the boxes.

const MARGIN = 14;
const LANE = 24;

function note(text) {
  return make("p", { class: "note" }, text);
}

// Spreads the ends of edges along the tops or the bottoms of their boxes.
function spread(layout, routes, side, order) {
  for (const [box, ends] of Map.groupBy(routes, (route) => route[side])) {
    const [x, , width] = layout.boxes[box];
    const step = Math.min(width / ends.length, 28);
    ends.sort(order).forEach((route, index) => {
      route[`${side}X`] = x + (index - (ends.length - 1) / 2) * step;
    });
  }
}

// Each route has `upper` and `lower` boxes. With `inOrder`, they reach a box as they are listed.
function routeEdges(layout, routes, inOrder) {
  const half = layout.height / 2;
  for (const route of routes) {
    const bends = layout.bends[`${route.upper} ${route.lower}`] ?? [];
    route.points = [layout.boxes[route.upper], ...bends, layout.boxes[route.lower]];
  }
  spread(layout, routes, "upper", (a, b) => a.points[1][0] - b.points[1][0]);
  spread(layout, routes, "lower", (a, b) => inOrder ? 0 : a.points.at(-2)[0] - b.points.at(-2)[0]);
  for (const route of routes) {
    let [x, y] = [route.upperX, route.points[0][1] + half];
    route.path = `M${x} ${y}`;
    route.points.slice(1).forEach(([centreX, centreY], index) => {
      const isLast = index === route.points.length - 2;
      const [toX, toY] = [isLast ? route.lowerX : centreX + (route.shift ?? 0), centreY - half];
      const middle = (y + toY) / 2;
      route.path += ` C${x} ${middle + 2} ${toX} ${middle - 6} ${toX} ${toY}`;
      [x, y] = [toX, centreY + half];
      if (!isLast) route.path += ` V${y}`;
    });
  }
}

function canvas(layout, parts) {
  const [width, height] = layout.size.map((each) => each + 2 * MARGIN);
  const viewBox = `${-MARGIN} ${-MARGIN} ${width} ${height}`;
  const style = `width: ${width}px; min-width: ${width * 0.7}px`;
  return make("svg:svg", { class: "graph", viewBox, style }, parts);
}

function box(layout, index, attributes, lines) {
  const [x, y, width] = layout.boxes[index];
  const height = layout.height;
  return make("svg:g", { ...attributes, transform: `translate(${x} ${y})` },
    make("svg:rect", { x: -width / 2, y: -height / 2, width, height, rx: 5 }),
    lines.map((text, row) =>
      make("svg:text", { y: 4 + (row - (lines.length - 1) / 2) * 13, class: row ? "quiet" : "" }, text)));
}

function flowEdge(graph, route) {
  const kind = { T: "true", F: "false" }[route.label] ?? "";
  return make("svg:path", {
    class: `edge ${kind} ${route.isBack ? "back" : ""}`,
    d: route.path,
    [route.isBack && route.upper !== route.lower ? "marker-start" : "marker-end"]: "url(#arrow)",
  }, make("svg:title", {}, `${graph.names[route.from]} → ${graph.names[route.to]} ${route.label}`));
}

function flowGraph(graph) {
  const { layout } = graph;
  const cases = Map.groupBy(graph.edges, ([from, to]) => `${from} ${to}`);
  const routes = [...cases.values()].map((edges) => {
    const [from, to] = edges[0];
    const [upper, lower, isBack] = [Math.min(from, to), Math.max(from, to), to <= from];
    const label = edges.map((edge) => edge[2]).join(", ");
    return { from, to, upper, lower, isBack, label, shift: isBack ? 4 : 0 };
  });
  routeEdges(layout, routes.filter((route) => route.from !== route.to), false);
  for (const route of routes.filter((each) => each.from === each.to)) {
    const [x, y, width] = layout.boxes[route.from];
    route.path = `M${x + width / 2} ${y + 7} c16 5 16 -19 0 -14`;
  }
  const boxes = graph.names.map((name, index) => box(layout, index, {
    class: `box depth${Math.min(graph.depths[index], 3)}`,
    "data-value": name,
  }, [graph.labels[index]]));
  return canvas(layout, [routes.map((route) => flowEdge(graph, route)), boxes]);
}

function controlFlow(story, stage) {
  const graph = story.graphs[stage.graph];
  if (!graph) return [note("This stage has no CFG: the input is large. Try --function=NAME.")];
  const loops = graph.loops.map(([depth, blocks]) =>
    make("li", { class: `depth${Math.min(depth, 3)}`, style: `margin-left: ${depth - 1}em` },
      valueToken(graph.names[blocks[0]]),
      make("span", { class: "quiet" }, ` ${blocks.length} block${blocks.length > 1 ? "s" : ""}`)));
  const key = [["true", "true"], ["false", "false"], ["back", "back edge"]];
  return [
    make("h2", {}, "Control flow"),
    graph.layout ? flowGraph(graph) : note(`${graph.names.length} blocks are too many to draw.`),
    graph.layout && make("p", { class: "key" },
      key.map(([kind, text]) => make("span", { class: kind }, text))),
    loops.length && [make("h2", {}, "Loop nest"), make("ul", { class: "loops" }, loops)],
  ];
}

function nodeAttributes(node, kind) {
  return {
    class: `${kind} ${node.kind} ${node.illegal ? "illegal" : ""}`,
    "data-value": node.owner || node.key,
    "data-node": node.key,
    "data-place": node.line || "",
  };
}

function dagText(dag) {
  const users = Map.groupBy(dag.edges, (edge) => edge[1]);
  const spell = ([from]) => dag.boxes[from][dag.boxes[from].kind === "leaf" ? "label" : "key"];
  return listing(dag.boxes.flatMap((node, index) => node.kind !== "inner" ? [] : [
    make("div", nodeAttributes(node, "row"),
      `${node.note} = ${node.label} ${(users.get(index) ?? []).map(spell).join(", ")}`),
  ]));
}

function dagGraph(dag) {
  const routes = dag.edges.map(([upper, lower]) => ({ upper, lower }));
  routeEdges(dag.layout, routes, true);
  return canvas(dag.layout, [
    routes.map(({ path }) => make("svg:path", { class: "edge", d: path, "marker-end": "url(#arrow)" })),
    dag.boxes.map((node, index) => {
      const made = box(dag.layout, index, nodeAttributes(node, "box"), [node.label, node.note]);
      made.append(make("svg:title", {}, node.owner));
      return made;
    }),
  ]);
}

function dagBlocks(stage) {
  const figure = (caption, dag) =>
    make("figure", {}, make("figcaption", {}, caption), dag.layout ? dagGraph(dag) : dagText(dag));
  return [
    note("Orange nodes have a type that no register has. Dashed ones are made elsewhere."),
    stage.blocks.map((block) => make("section", { class: "dags" },
      make("h2", {}, `bb.${block.id} ${block.name}`),
      figure("As built", block.before),
      figure("Legalised", block.after),
      block.steps && make("details", {},
        make("summary", {}, "Each step"), make("pre", {}, block.steps)))),
  ];
}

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
  return [
    bars.some((bar) => bar.isSpilt) &&
      note("A value in a column marked – is on the stack, or is made again where it is needed."),
    make("div", { class: "lanes" },
      titles.map((title) => make("span", { style: `width: ${LANE}px` }, title))),
    make("div", { class: "ranges" }, make("svg:svg", { width, height }, drawn), code),
  ];
}

function frameTable({ size, cells }) {
  if (!size && !cells.length) return [make("h2", {}, "Frame"), note("This function needs none.")];
  return [
    make("h2", {}, `Frame of ${size} bytes`),
    make("table", { class: "frame" }, cells.map(([offset, kind, label, names]) => make("tr", {},
      make("th", {}, `sp+${offset}`),
      make("td", { class: kind }, label, names.map((name) => make("div", {}, valueToken(name))))))),
    note("The stack grows downwards."),
  ];
}
