// A CodeMirror editor for C, LLVM IR, Python or the flags.

import { indentWithTab } from "@codemirror/commands";
import { cpp } from "@codemirror/lang-cpp";
import { python } from "@codemirror/lang-python";
import { HighlightStyle, StreamLanguage, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup, minimalSetup } from "codemirror";

const IR_TOKENS = [
  [/^;.*/, "comment"],
  [/^%("[^"]*"|[\w.$-]+)/, "labelName"],
  [/^[\w.$-]+:/, "labelName"],
  [/^(@[\w.$-]+|@?"[^"]*")/, "string"],
  [/^(i\d+|ptr|void|half|float|double|label)\b/, "typeName"],
  [/^-?\d[\w.]*/, "number"],
  [/^\w+/, "keyword"],
  [/^[^]/, null],
];
const ir = StreamLanguage.define({
  token: (stream) => IR_TOKENS.find(([pattern]) => stream.match(pattern))[1],
  languageData: { commentTokens: { line: ";" } },
});

const colours = syntaxHighlighting(HighlightStyle.define([
  { tag: [tags.keyword, tags.processingInstruction, tags.meta], color: "var(--purple)" },
  { tag: [tags.labelName, tags.typeName, tags.function(tags.variableName)], color: "var(--blue)" },
  { tag: tags.string, color: "var(--green)" },
  { tag: [tags.number, tags.bool], color: "var(--orange)" },
  { tag: tags.comment, color: "var(--quiet)", fontStyle: "italic" },
]));

const code = [basicSetup, lintGutter(), keymap.of([indentWithTab])];
const LANGUAGES = {
  c: [code, cpp(), EditorView.lineWrapping],
  ll: [code, ir, EditorView.lineWrapping],
  py: [code, python(), indentUnit.of("    "), placeholder("A pass, a rule or an instruction")],
  flags: [minimalSetup, EditorView.lineWrapping, placeholder("-O2")],
};

export class Editor {
  #view;
  #language = new Compartment();
  #extensions;

  constructor(parent, label, onEdit) {
    this.#view = new EditorView({ parent });
    this.#extensions = [
      colours,
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of((update) => update.docChanged && onEdit()),
    ];
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  // An edit like any other, which can be undone.
  set text(insert) {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert } });
  }

  set language(name) {
    this.#view.dispatch({ effects: this.#language.reconfigure(LANGUAGES[name]) });
  }

  // Starts afresh, so that undo cannot bring in the text of other work.
  open(doc, language) {
    const extensions = [this.#extensions, this.#language.of(LANGUAGES[language])];
    this.#view.setState(EditorState.create({ doc, extensions }));
  }

  // Each has a line, a severity and a message. With a column it marks a word, and else the line.
  mark(problems) {
    const { state } = this.#view;
    this.#view.dispatch(setDiagnostics(state, problems.map(({ line, column, severity, message }) => {
      const row = state.doc.line(Math.max(Math.min(line, state.doc.lines), 1));
      const start = column ? Math.min(column - 1, row.length) : Math.max(row.text.search(/\S/), 0);
      const length = column ? row.text.slice(start).match(/^([\w%@.=-]+|.?)/)[0].length : row.length - start;
      return { from: row.from + start, to: row.from + start + length, severity, message };
    })));
  }
}
