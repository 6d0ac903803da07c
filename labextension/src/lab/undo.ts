/** The Undo button, which undoes a run in its own kernel, and what an undo does to the run's outputs. */

import type { IDisplayData, IMimeBundle } from "@jupyterlab/nbformat";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { KernelMessage } from "@jupyterlab/services";
import type { UndoNews } from "../protocol";
import { outputsShowing } from "./cells";
import { agrees, tell } from "./dialogs";
import { insisting } from "./insisting";
import { call } from "./magics";
import { type Click, type Lab, ownNotebook } from "./ownNotebook";

const NEWS: UndoNews["mime"] = "application/vnd.jazz-nb.undo+json";
const CONFLICT = "UndoConflict"; // the error of an undo that would replace later work
const FOOTER = ".jazz-nb-footer, .jazz-nb-changes"; // the second is what an earlier release saved
const STEPS = ".jazz-nb-steps";

export async function undo(click: Click, lab: Lab): Promise<void> {
  const { run, failure } = click;
  const notebook = await ownNotebook(lab, click);
  if (!notebook || !(await agrees("Undo this run?", explanation(notebook), "Undo"))) return;
  let outcome = await insisting(() => call(notebook, "undo", run, false));
  if (outcome.error === CONFLICT) {
    if (!(await agrees(failure, outcome.text, "Undo anyway"))) return;
    outcome = await insisting(() => call(notebook, "undo", run, true));
  }
  await tell(outcome.failed ? failure : "Undone", outcome.text);
}

function explanation({ title, sessionContext }: NotebookPanel): string {
  const what = `This puts back the variables and files that the run changed, and removes those that it made, in the kernel of ${title.label}.`;
  return sessionContext.session?.kernel?.status === "busy" ? `${what}\n\nThat kernel is busy, so the undo will wait for it.` : what;
}

/** Keeps a notebook's outputs true, however their run is undone. `jazz_nb/views/cell_outputs.py` sends the news. */
export function redrawAfterUndo({ content, sessionContext }: NotebookPanel): void {
  sessionContext.iopubMessage.connect((_, message) => {
    const news = KernelMessage.isUpdateDisplayDataMsg(message) && (message.content.data[NEWS] as UndoNews | undefined);
    if (!news) return;
    for (const { cell, index, output } of outputsShowing(content, news.run)) {
      cell.outputs.set(index, redrawn(output as IDisplayData, news));
    }
  });
}

/** Returns the output with the new footer, which takes over the steps of the old one. */
function redrawn(output: IDisplayData, news: UndoNews): IDisplayData {
  const saved = parsed([(output.data["text/html"] ?? "") as string | string[]].flat().join(""));
  const old = saved.content.querySelector(FOOTER);
  if (!old) return output;
  const text: IMimeBundle = old === saved.content.firstElementChild ? { "text/plain": news.text } : {}; // the inspector's has more
  const { content: footer } = parsed(news.html);
  footer.querySelector(STEPS)?.replaceWith(old.querySelector(STEPS) ?? "");
  old.replaceWith(footer);
  return { ...output, data: { ...output.data, ...text, "text/html": saved.innerHTML } };
}

function parsed(html: string): HTMLTemplateElement {
  return Object.assign(document.createElement("template"), { innerHTML: html }); // nothing in one loads or runs
}
