/** The prompt of an `%%agent` cell is Markdown, whatever the notebook's language. The code that it keeps is Python. */

import { Language } from "@codemirror/language";
import { Compartment, EditorState, type Extension, Prec, type Text } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import { type ParseWrapper, parseMixed, type Parser } from "@lezer/common";
import { KEPT, MAGIC } from "./cells";

const LOOK = 200; // characters, in which the magic is to begin
const MAGIC_LINE = Decoration.line({ class: "jz-magic-line" });
const NOTHING: Extension = [];

const magicIn = (doc: Text) => MAGIC.exec(doc.sliceString(0, LOOK));

export function withKeptCode(markdown: Language, python: Language): Language {
  const wrap = parseMixed((node, input) => {
    const from = node.name === "Document" ? KEPT.exec(input.read(0, input.length))?.index : undefined;
    return from === undefined ? null : { parser: python.parser, overlay: [{ from, to: input.length }] };
  });
  const parser = markdown.parser as Parser & { configure(extension: { wrap: ParseWrapper }): Parser };
  return new Language(markdown.data, parser.configure({ wrap }), [], markdown.name);
}

/** For an editor that opens on `source`. A computed language would not do: it crashes an editor that has no other yet. */
export function promptAsMarkdown(language: Language, source: string): Extension {
  const slot = new Compartment();
  const markdown = Prec.high(language); // the first language wins
  return [
    slot.of(MAGIC.test(source) ? markdown : NOTHING),
    EditorState.transactionExtender.of(({ startState, newDoc }) => {
      const wanted = magicIn(newDoc) ? markdown : NOTHING;
      return slot.get(startState) === wanted ? null : { effects: slot.reconfigure(wanted) };
    }),
    EditorView.decorations.compute(["doc"], ({ doc }) => {
      const found = magicIn(doc);
      return found ? Decoration.set(MAGIC_LINE.range(doc.lineAt(found[0].length).from)) : Decoration.none;
    }),
  ];
}
