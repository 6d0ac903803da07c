/** Running `%agent` for a button: in a notebook's kernel, and outside any cell. */

import type { NotebookPanel } from "@jupyterlab/notebook";
import { KernelMessage } from "@jupyterlab/services";

export const RUN_ID = /^\d{8}-\d{6}-[0-9a-f]+$/; // any notebook can hold such a button, so its value must never be code
const LOAD = 'get_ipython().extension_manager.load_extension("jazz_nb")'; // unlike %load_ext, it is silent the second time
const BUTTONS = '__import__("importlib").import_module("jazz_nb.commands.magic.buttons")'; // this binds no variable

export interface MagicOutcome {
  failed: boolean;
  /** The class of the error that it raised, if any. */
  error?: string;
  /** What it printed, or why it failed. */
  text: string;
  /** The code that it offers, if any. Code for an agent cell comes with the request that it was written for. */
  offer?: { text: string; jazz_nb_was?: string };
}

/** Calls a function of `jazz_nb/commands/magic/buttons.py`. */
export function call(notebook: NotebookPanel, name: string, ...values: (string | boolean)[]): Promise<MagicOutcome> {
  const literals = values.map((value) => (typeof value === "string" ? JSON.stringify(value) : value ? "True" : "False"));
  return execute(notebook, `${BUTTONS}.${name}(${literals.join(", ")})`);
}

export async function execute({ sessionContext }: NotebookPanel, magic: string): Promise<MagicOutcome> {
  const kernel = sessionContext.session?.kernel;
  if (!kernel) throw new Error("This notebook has no kernel. Start one, and try again.");
  const future = kernel.requestExecute({ code: `${LOAD}\n${magic}`, store_history: false, allow_stdin: false, stop_on_error: false });
  let printed = "";
  future.onIOPub = (message) => {
    if (KernelMessage.isStreamMsg(message)) printed += message.content.text;
  };
  const { content } = await future.done;
  if (content.status === "ok") {
    const offer = content.payload?.findLast(({ source }) => source === "set_next_input") as MagicOutcome["offer"];
    return { failed: false, text: printed, offer };
  }
  if (content.status === "error") return { failed: true, error: content.ename, text: content.evalue };
  return { failed: true, text: "An earlier cell failed, and the kernel dropped this. Try again." };
}

/** Loads the magics, so that an `%%agent` cell works whether or not the cell that loads them has been run. */
export function load({ sessionContext }: NotebookPanel): void {
  sessionContext.session?.kernel?.requestExecute({ code: LOAD, silent: true, store_history: false, stop_on_error: false });
}
