/** The prompt of an `%%agent` cell is Markdown, whatever the notebook's language. */

import type { LanguageSupport } from "@codemirror/language";
import { Compartment, EditorState, type Extension, Prec, type Text } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import { MAGIC } from "./cells";

const LOOK = 200; // characters, in which the magic is to begin
const MAGIC_LINE = Decoration.line({ class: "jz-magic-line" });
const NOTHING: Extension = [];

const magicIn = (doc: Text) => MAGIC.exec(doc.sliceString(0, LOOK));

/** For an editor that opens on `source`. A computed language would not do: it crashes an editor that has no other yet. */
export function promptAsMarkdown({ language }: LanguageSupport, source: string): Extension {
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
