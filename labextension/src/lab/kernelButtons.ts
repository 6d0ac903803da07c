/** The kernel's side of the Undo, Resume and Run anew buttons, which is `jazz_nb/commands/magic/buttons.py`. */

import type { NotebookPanel } from "@jupyterlab/notebook";
import { execute, type MagicOutcome } from "./magics";

const MODULE = '__import__("importlib").import_module("jazz_nb.commands.magic.buttons")'; // this binds no variable

export function call(notebook: NotebookPanel, name: string, ...values: (string | boolean)[]): Promise<MagicOutcome> {
  const literals = values.map((value) => (typeof value === "string" ? JSON.stringify(value) : value ? "True" : "False"));
  return execute(notebook, `${MODULE}.${name}(${literals.join(", ")})`);
}
