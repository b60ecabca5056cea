// One function's story, as story.py wrote it, and the questions that the views ask of it.

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

class Story {
  constructor(data) {
    Object.assign(this, data);
    this.lines = data.lines.map(([text, owner, place, held]) => ({ text, owner, place, held }));
    this.facts = data.facts.map(([name, line, text, bits, why]) => ({ name, line, text, bits, why }));
    const hasSource = data.source.length > 0;
    if (hasSource) {
      const summary = "Click a line, and follow it through the stages";
      this.stages.unshift({ kind: "source", title: "source", summary, runs: [] });
    }
    this.became = new Map(
      Object.entries(data.became).map(([name, [at, into]]) => [name, { at: at + hasSource, into }]),
    );
    this.parts = new Map(Object.entries(data.parts));
    this.hosts = new Map(Object.entries(data.hosts));
    this.wholes = new Map([...this.parts].reverse().flatMap(([name, parts]) =>
      parts.map((part) => [part, name])));
    const labels = new Set();
    this.stages.forEach((stage, index) => {
      stage.index = index;
      // The label names the stage in the address, so no two have the same.
      const [run, runs] = stage.run ?? [1, 1];
      stage.label = runs > 1 ? `${stage.title} #${run}` : stage.title;
      while (labels.has(stage.label)) stage.label += "′";
      labels.add(stage.label);
      stage.follows ??= stage.kind === "ir" && this.stages[index - 1]?.kind === "ir";
    });
    this.irStages = this.stages.filter((stage) => stage.kind === "ir");
  }

  listing(stage) {
    return expand(stage.runs);
  }

  // Its lines, or the nodes of its DAGs. Either has an `owner` and a `place`.
  contents(stage) {
    if (stage.blocks) return stage.blocks.flatMap((block) => block.before.boxes);
    return this.listing(stage).map((number) => this.lines[number]);
  }

  // The stage of this label; if an edit has left none, another run of its pass, or the first.
  stageNamed(label = "") {
    return this.stages.find((each) => each.label === label)
      ?? this.stages.find((each) => each.title === label.replace(/ #\d+$/, ""))
      ?? this.stages[0];
  }

  // Each row is a line's number and its mark: "+", "-" or none.
  rows(stage, asDiff) {
    const lines = this.listing(stage);
    if (!asDiff || !stage.follows) return lines.map((line) => [line, ""]);
    return diff(expand(stage.before ?? this.stages[stage.index - 1].runs), lines);
  }

  // The IR that a stage shows, or that it starts from or leads to.
  irAt(stage) {
    return this.irStages.findLast((each) => each.index <= stage.index) ?? this.irStages[0];
  }

  // The registers that hold a value, once it is in machine code.
  registersOf(name) {
    return (this.parts.get(name) ?? [name]).filter((part) => /^%\d/.test(part));
  }

  // What a value has become by this stage.
  heir(name, stage) {
    for (let since = 0, step; (step = this.became.get(name)); since = step.at + 1) {
      if (step.at < since || step.at > stage.index || !step.into.startsWith("%")) break;
      name = step.into;
    }
    return name;
  }

  // The names of a value at a stage: its own, its heir's, and those that it will replace.
  aliases(name, stage) {
    const names = new Set([name]);
    const steps = [...this.became].filter(([, step]) => step.at >= stage.index);
    for (const [old, step] of steps.reverse()) if (names.has(step.into)) names.add(old);
    const heir = this.heir(name, stage);
    return new Set([...names, heir, ...(this.parts.get(heir) ?? [])]);
  }
}

function expand(runs) {
  const numbers = [];
  for (let run = 0; run < runs.length; run += 2) {
    for (let line = runs[run]; line < runs[run + 1]; line++) numbers.push(line);
  }
  return numbers;
}

// No line is in a listing twice, so the common lines are a longest increasing subsequence.
function diff(before, after) {
  const places = new Map(before.map((line, place) => [line, place]));
  const ends = []; // For each length, the chain of that length that ends soonest.
  after.forEach((line, now) => {
    const then = places.get(line);
    if (then === undefined) return;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle].then < then) low = middle + 1;
      else high = middle;
    }
    ends[low] = { then, now, previous: ends[low - 1] };
  });
  const rows = [];
  let [then, now] = [before.length, after.length];
  for (let kept = ends.at(-1); ; kept = kept.previous) {
    while (--now > (kept?.now ?? -1)) rows.push([after[now], "+"]);
    while (--then > (kept?.then ?? -1)) rows.push([before[then], "-"]);
    if (!kept) return rows.reverse();
    rows.push([after[now], ""]);
  }
}
