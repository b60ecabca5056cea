// What is known of the chosen value or line, and what became of it.

const MOST_FACTS = 40;

function bitStrip(bits) {
  const kinds = { 0: "zero", 1: "one", "?": "unknown" };
  const bytes = [];
  for (let end = bits.length; end > 0; end -= 8) bytes.unshift(bits.slice(Math.max(end - 8, 0), end));
  return make("div", { class: "bits" }, bytes.map((byte) =>
    make("span", {}, [...byte].map((bit) => make("i", { class: kinds[bit] }, bit)))));
}

function factsOf(story, name, stage) {
  return (stage.facts ?? []).map((index) => story.facts[index]).filter((fact) => fact.name === name);
}

// One card for all the places where the same is known for the same reasons.
function factCards(story, name, facts) {
  const groups = [...Map.groupBy(facts, (fact) => fact.text + fact.why).values()];
  return groups.slice(0, MOST_FACTS).map((group) => {
    const { text, bits, why } = group[0];
    return make("div", { class: "fact" },
      group.slice(0, 3).map(({ line }) => story.lines[line].owner === name
        ? make("div", { class: "quiet" }, "Where it is defined")
        : quotation(story, line)),
      group.length > 3 && make("div", { class: "quiet" }, `and ${group.length - 3} more uses`),
      bitStrip(bits),
      make("div", { class: "range" }, text.replace(/^bits \S+?(, |$)/, "")),
      why.map(([reason, , test]) => make("div", { class: "reason" },
        "because ", tokens({ text: reason }), test !== null && quotation(story, test))));
  });
}

// The stages at which the value's definition appears, changes or goes.
function lifeOf(story, name) {
  const events = [];
  let last;
  for (const stage of story.irStages) {
    const line = story.listing(stage).find((each) => story.lines[each].owner === name);
    const step = story.became.get(name);
    if (line === last) continue;
    if (line !== undefined) events.push([stage, quotation(story, line)]);
    else if (step?.at === stage.index) events.push([stage, ["becomes ", tokens({ text: step.into })]]);
    else events.push([stage, "removed"]);
    last = line;
  }
  const stage = story.stages.find((each) => each.ranges);
  for (const part of stage ? story.registersOf(name) : []) {
    const names = new Map(stage.registers);
    const places = stage.ranges.filter((range) => range[0] === part)
      .map((range) => names.get(range[1]) ?? "no register");
    if (places.length) events.push([stage, `${part} is in ${[...new Set(places)].join(", ")}`]);
  }
  return events;
}

// The stages at which the number of a source line's instructions changes.
function lifeOfLine(story, place) {
  const events = [];
  let last = 0;
  for (const stage of story.stages.filter((each) => each.runs.length)) {
    const count = story.contents(stage)
      .filter((line) => line.owner && line.place.includes(place)).length;
    if (count !== last) events.push([stage, `${count || "no"} instruction${count === 1 ? "" : "s"}`]);
    last = count;
  }
  return events;
}

function lifeTable(events) {
  return events.length && [
    make("h2", {}, "Its life"),
    make("dl", { class: "life" }, events.map(([when, what]) => [
      make("dt", {}, make("button", { "data-stage": when.index }, when.label)),
      make("dd", {}, what),
    ])),
  ];
}

function inspect(story, stage, chosen) {
  if (chosen.place) {
    const title = make("h2", { class: "chosen" }, `Line ${chosen.place}`);
    return [title, lifeTable(lifeOfLine(story, chosen.place))];
  }
  if (!chosen.name) {
    return [note("Click a value or an instruction, or press n, to follow it through the stages.")];
  }
  const ir = story.irAt(stage);
  const name = story.heir(chosen.name, stage);
  const cards = factCards(story, name, factsOf(story, name, ir));
  const isBlock = story.lines.some((line) => line.owner === name && line.text.endsWith(":"));
  const nothing = ir.facts ? "None." : "Only the last IR has them: the input is large.";
  return [
    make("h2", { class: "chosen" }, name === chosen.name ? name : `${chosen.name}, now ${name}`),
    name.startsWith("%") && !isBlock && [
      make("h2", {}, `Known bits ${ir.follows ? "after" : "in the"} ${ir.label}`),
      cards.length ? make("div", { class: "facts" }, cards) : note(nothing),
    ],
    lifeTable([...new Set([chosen.name, name])].flatMap((each) => lifeOf(story, each))),
  ];
}
