// Code as rows of text. Attributes say what can be lit:
// data-value names a value, data-owner a row's IR instruction, and data-place its source lines.

const ROW_HEIGHT = 18; // As --row in the style sheet.
const ROWS_IN_CHUNK = 200;
const NAME = String.raw`(?:"[^"]*"|[\w.$-]+)`;
const TOKEN = new RegExp(String.raw`[%@]${NAME}|"[^"]*"|[#;] .*|-?[\w.$]+`, "g");
const TYPE = /^(i\d+|ptr|void|float|double|half|fp128|label)$/;

// Strings among the children become text, never markup.
function make(tag, attributes = {}, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value || value === 0) node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

function note(text) {
  return make("p", { class: "note" }, text);
}

function valueToken(text, name = text, kind = "name") {
  return make("span", { class: kind, "data-value": name }, text);
}

function tokens(line) {
  const { text, owner } = line;
  if (/^\S.*:$/.test(text)) return [owner ? valueToken(text, owner, "label") : make("b", {}, text)];
  if (/^\s+\.(?!insn)[a-z]/.test(text)) return [make("span", { class: "quiet" }, text)];
  const held = [...(line.held ?? [])];
  const pieces = [];
  let end = 0;
  let hasOpcode = !/^\s/.test(text);
  for (const { 0: word, index } of text.matchAll(TOKEN)) {
    const holder = held.findIndex(([physical]) => physical === word);
    let piece = word;
    if (holder >= 0) piece = valueToken(word, held.splice(holder, 1)[0][1]);
    else if (word[0] === "%" && text[index + word.length] !== "(") piece = valueToken(word);
    else if (/^[#;]/.test(word)) piece = make("span", { class: "quiet" }, word);
    else if (word[0] === "@") piece = make("span", { class: "symbol" }, word);
    else if (/^-?\d/.test(word)) piece = make("span", { class: "number" }, word);
    else if (TYPE.test(word)) piece = make("span", { class: "quiet" }, word);
    else if (/^bb\.\d/.test(word) && index === 0) piece = make("b", {}, word);
    else if (!hasOpcode && !/^(, \S+)* = /.test(text.slice(index + word.length))) {
      piece = make("span", { class: "opcode" }, word);
      hasOpcode = true;
    }
    if (piece === word) continue;
    pieces.push(text.slice(end, index), piece);
    end = index + word.length;
  }
  return [...pieces, text.slice(end)];
}

// In chunks, so that the browser can skip those out of sight.
function listing(rows) {
  const box = make("div", { class: "listing" });
  for (let start = 0; start < rows.length; start += ROWS_IN_CHUNK) {
    const kind = rows.length > 5 * ROWS_IN_CHUNK ? "chunk" : "";
    box.append(make("div", { class: kind }, rows.slice(start, start + ROWS_IN_CHUNK)));
  }
  return box;
}

function codeListing(story, rows) {
  return listing(rows.map(([number, mark]) => {
    const line = story.lines[number];
    return make("div", {
      class: `row ${{ "+": "added", "-": "removed" }[mark] ?? ""}`,
      "data-line": number,
      "data-owner": line.owner,
      "data-place": line.place.join(" "),
    }, tokens(line));
  }));
}

function quotation(story, number) {
  const line = story.lines[number];
  return make("div", { class: "quotation", "data-owner": line.owner }, tokens(line).map(
    (piece, index) => (index === 0 && typeof piece === "string" ? piece.trimStart() : piece)));
}

function sourceListing(story) {
  return listing(story.source.map(([number, text], index) => {
    const follows = index === 0 || story.source[index - 1][0] === number - 1;
    return make("div", { class: `row source ${follows ? "" : "apart"}`, "data-place": number },
      make("span", { class: "gutter" }, String(number)), text);
  }));
}

// Each remark is the line of its instruction, and what is said of it.
function remarkList(story, title, remarks) {
  const items = remarks.map(([line, text]) =>
    make("li", {}, quotation(story, line), make("div", { class: "said" }, tokens({ text }))));
  return make("details", { class: "remarks", open: remarks.length <= 4 ? "open" : "" },
    make("summary", {}, `${title} (${remarks.length})`), make("ul", {}, items));
}
