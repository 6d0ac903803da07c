/**
 * The Undo buttons of saved outputs, the inspector and the sidebar. A click runs `%agent undo` in the run's own kernel.
 *
 * A button is plain markup, so it works after a reload, in a new kernel and in a notebook that is not trusted.
 */

import { showErrorMessage } from "@jupyterlab/apputils";
import type { IDisplayData } from "@jupyterlab/nbformat";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { KernelMessage } from "@jupyterlab/services";
import type { UndoNews } from "../protocol";
import { wording } from "../wording";
import { outputsShowing } from "./cells";
import { agrees, tell } from "./dialogs";
import { type Click, clickOn, execute } from "./magics";
import { type Lab, ownNotebook } from "./ownNotebook";

const NEWS: UndoNews["mime"] = "application/vnd.jazz-nb.undo+json";
const FORCING_HELPS = "UndoConflict"; // in jazz_nb/common/errors.py
const FAILED = "The run was not undone";

export function undoOnClick(event: MouseEvent, lab: Lab): void {
  const click = clickOn("jazz-nb-undo", event);
  if (click) undo(click, lab).catch((error: unknown) => showErrorMessage(FAILED, wording(error)));
}

async function undo(click: Click, lab: Lab): Promise<void> {
  const { run } = click;
  const notebook = await ownNotebook(lab, click, FAILED);
  if (!notebook || !(await agrees("Undo this run?", explanation(notebook), "Undo"))) return;
  let outcome = await execute(notebook, `%agent undo ${run}`);
  if (outcome.error === FORCING_HELPS) {
    if (!(await agrees(FAILED, outcome.text, "Undo anyway"))) return;
    outcome = await execute(notebook, `%agent undo ${run} --force`);
  }
  await tell(outcome.failed ? FAILED : "Undone", outcome.text);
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

function redrawn(output: IDisplayData, news: UndoNews): IDisplayData {
  const joined = (mime: string) => [(output.data[mime] ?? "") as string | string[]].flat().join("");
  const saved = document.createElement("template"); // nothing in one loads or runs
  saved.innerHTML = joined("text/html");
  const changes = saved.content.querySelector(".jazz-nb-changes");
  if (!changes) return output;
  changes.outerHTML = news.html;
  const text = joined("text/plain").replace(news.offer, () => news.text);
  return { ...output, data: { ...output.data, "text/html": saved.innerHTML, "text/plain": text } };
}
