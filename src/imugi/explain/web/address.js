// The address says what is shown, by name, so that it outlasts an edit of the program:
// #function=histogram&stage=instcombine+%232&value=%25div

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const line = Number(fields.get("line"));
  return {
    function: fields.get("function"),
    stage: fields.get("stage") ?? "",
    chosen: line > 0 ? { place: line } : fields.get("value") ? { name: fields.get("value") } : {},
  };
}

// Back undoes a change that `isStep`, and passes over any other.
function writeAddress({ function: name, stage, chosen }, isStep) {
  const fields = new URLSearchParams({ function: name, stage });
  if (chosen.name) fields.set("value", chosen.name);
  if (chosen.place) fields.set("line", chosen.place);
  if (location.hash === `#${fields}`) return;
  history[isStep ? "pushState" : "replaceState"](null, "", `#${fields}`);
  dispatchEvent(new Event("addresschange"));
}
