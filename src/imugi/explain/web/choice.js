// What a choice lights, and why it may light nothing.
// A choice is the `name` of a value, a block or an instruction, or the `place` of a source line.

// Instructions that selection joined to others, as a compare joins its branch, and those others.
function joined(story, stage, chosen) {
  if (stage.kind !== "machine" && stage.kind !== "assembly") return [];
  const names = chosen.place
    ? story.contents(story.irAt(stage))
      .filter((line) => line.place.includes(chosen.place)).map((line) => line.owner)
    : [story.heir(chosen.name, stage)];
  return names.filter((name) => story.hosts.has(name) && !story.registersOf(name).length)
    .flatMap((name) => story.hosts.get(name));
}

// The line of an instruction as it is at this stage, or else wherever it has one.
function lineOf(story, stage, name) {
  const heir = story.heir(name, stage);
  const line = story.contents(story.irAt(stage)).find((each) => each.owner === heir && each.place[0])
    ?? story.lines.find((each) => each.owner === name && each.place[0]);
  return line?.place[0];
}

function lightUp(story, stage, chosen) {
  const names = chosen.name ? story.aliases(chosen.name, stage) : new Set();
  const owners = new Set([...names, ...joined(story, stage, chosen)]);
  const facts = factsOf(story, story.heir(chosen.name, stage), story.irAt(stage));
  const proofs = new Set(facts.flatMap((fact) => fact.why.map((why) => why[1])));
  const place = String(chosen.place ?? (chosen.name && lineOf(story, stage, chosen.name)));
  for (const node of document.querySelectorAll("[data-value], [data-owner], [data-place], [data-line]")) {
    const data = node.dataset;
    const isFromPlace = data.place?.split(" ").includes(place)
      && (chosen.place || node.classList.contains("source"));
    node.classList.toggle("lit", names.has(data.value) || names.has(data.node));
    node.classList.toggle("owned", Boolean(owners.has(data.owner) || isFromPlace));
    node.classList.toggle("proof", proofs.has(Number(data.line)));
  }
}

// A sentence, if the choice has no code of its own at this stage.
function whyAbsent(story, stage, chosen, isLit) {
  if (!chosen.name && !chosen.place) return "";
  const name = story.heir(chosen.name, stage);
  const what = chosen.place ? `Line ${chosen.place}` : name;
  const isOurs = (each) => (chosen.place ? each.place.includes(chosen.place) : each.owner === name);
  const has = (each) => story.contents(each).some(isOurs);
  if (stage.kind === "source") {
    return !chosen.place || story.stages.some(has) ? "" : `${what} makes no instructions.`;
  }
  if (has(stage)) return "";
  if (isLit) {
    return joined(story, stage, chosen).length
      ? `${what} has no instruction of its own: selection made it part of what is lit.`
      : "";
  }
  const last = story.stages.slice(0, stage.index).findLast(has);
  if (!last) {
    const first = story.stages.find(has);
    return first ? `${what} has no code here yet: it comes with ${first.label}.`
      : `${what} makes no instructions.`;
  }
  const remover = story.stages[last.index + 1];
  const step = story.became.get(name);
  if (step?.at === remover.index) return `${what} is gone: ${remover.label} made it ${step.into}.`;
  return remover.kind === "ir" || remover.follows
    ? `${what} has no code left: ${remover.label} removed it.`
    : `${what} needs no machine instruction here: it has had none since ${remover.label}.`;
}
