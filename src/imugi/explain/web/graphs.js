// The CFG and the DAGs. layout.py has placed the boxes.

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
  return picture("Control flow", layout, [routes.map((route) => flowEdge(graph, route)), boxes]);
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
    graph.layout ? flowGraph(graph) : note(`${graph.names.length} blocks are too many to draw.`),
    graph.layout && make("p", { class: "key" },
      key.map(([kind, text]) => make("span", { class: kind }, text))),
    loops.length && make("div", { class: "nest" },
      make("h2", {}, "Loop nest"), make("ul", { class: "loops" }, loops)),
  ];
}

function nodeAttributes(node, kind) {
  return {
    class: `${kind} ${node.kind} ${node.illegal ? "illegal" : ""} ${node.unused ? "unused" : ""}`,
    "data-value": node.owner || node.key,
    "data-node": node.key,
    "data-place": node.place.join(" "),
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

function exitMark(layout, index) {
  return `M${layout.boxes[index][2] / 2} ${layout.height / 2 - 13} v13 h-13 z`;
}

function dagGraph(caption, dag) {
  const routes = dag.edges.map(([upper, lower]) => ({ upper, lower }));
  routeEdges(dag.layout, routes, true);
  return picture(caption, dag.layout, [
    routes.map(({ path }) => make("svg:path", { class: "edge", d: path, "marker-end": "url(#arrow)" })),
    dag.boxes.map((node, index) => {
      const made = box(dag.layout, index, nodeAttributes(node, "box"), [node.label, node.note]);
      made.append(make("svg:title", {}, node.owner));
      if (node.leaves) made.append(make("svg:path", { class: "exit", d: exitMark(dag.layout, index) }));
      return made;
    }),
  ]);
}

function dagBlocks(stage) {
  const figure = (caption, dag) => dag.layout
    ? dagGraph(caption, dag)
    : make("figure", {}, make("figcaption", {}, caption), dagText(dag));
  return [
    note("Orange nodes have a type that no register has. Dashed ones come from another block. " +
      "A blue corner marks one that a phi or another block uses. Nothing uses a faded one."),
    stage.blocks.map((block) => make("section", { class: "dags" },
      make("h2", {}, `bb.${block.id} ${block.name}`),
      figure("As built", block.before),
      figure("Legalised", block.after),
      block.steps && make("details", {},
        make("summary", {}, "Each step"), make("pre", {}, block.steps)))),
  ];
}
