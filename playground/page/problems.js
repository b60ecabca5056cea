// Finds, in what the compiler printed, the places to mark in each editor.

const AT_LINE = /^(program|plugin)\.(\w+):(\d+):(\d+): (?:fatal )?(error|warning): (.*)/gm;
const IN_TRACEBACK = /^ {2}File "plugin\.py", line (\d+)/gm;
const WITHOUT_PLACE = /^(?:imugi|clang): (error|warning): (.*)/gm;

export function findProblems(output, work) {
  const problems = { program: [], plugin: [], flags: [] };
  for (const [, editor, language, line, count, severity, message] of output.matchAll(AT_LINE)) {
    const column = editorsColumn(work[editor].split("\n")[line - 1] ?? "", Number(count), language);
    problems[editor].push({ line: Number(line), column, severity, message });
  }
  // The innermost frame in the plug-in. The exception is the next line that is not indented.
  const frame = [...output.matchAll(IN_TRACEBACK)].at(-1);
  if (frame) {
    const message = output.slice(frame.index).match(/^\S.*/m)?.[0] ?? "";
    problems.plugin.push({ line: Number(frame[1]), severity: "error", message });
  }
  for (const [, severity, message] of frame ? [] : output.matchAll(WITHOUT_PLACE)) {
    const place = placeInFlags(message, work.flags);
    if (place) problems.flags.push({ ...place, severity, message });
  }
  return problems;
}

// Clang counts bytes, Imugi counts characters, and an editor counts the units of UTF-16.
function editorsColumn(line, column, language) {
  const before = language === "c"
    ? new TextDecoder().decode(new TextEncoder().encode(line).slice(0, column - 1))
    : [...line].slice(0, column - 1).join("");
  return column && before.length + 1;
}

// A message names the flag at fault, or quotes a part of it.
function placeInFlags(message, flags) {
  const words = [...message.matchAll(/'([^']+)'|(?<!\S)(-\S+)/g)].map((found) => found[1] ?? found[2]);
  const word = words.find((each) => flags.includes(each));
  if (!word) return null;
  const before = flags.slice(0, flags.indexOf(word)).split("\n");
  return { line: before.length, column: before.at(-1).length + 1 };
}
