/** Keeping code: `%agent keep` runs in the run's own kernel, and what it offers goes into the agent cell, below the request. */

import { Notification } from "@jupyterlab/apputils";
import type { Cell } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { goTo, insert, isAgentCell, partsOf, runOf, sourceOf } from "./cells";
import { tell } from "./dialogs";
import { execute, RUN_ID } from "./magics";
import { type Click, type Lab, ownNotebook } from "./ownNotebook";
import { proposeCode, proposedBy, putCode } from "./proposals";

const LONGEST_REQUEST = 60; // characters, by which a cell is named

export async function keep(click: Click, lab: Lab): Promise<void> {
  const panel = await ownNotebook(lab, click);
  if (!panel) return;
  const cell = panel.content.widgets.find((each) => isAgentCell(each) && runOf(each) === click.run);
  if (!cell) return keepInANewCell(panel, click, lab);
  const whyNot = await checking(keepInPlace(panel, cell));
  if (whyNot) await tell(click.failure, whyNot);
  else await goTo(lab.app.shell, panel, panel.content.widgets.indexOf(cell));
}

/** Keeps the code of each agent cell that has none yet, and says which could not be kept. An edit's code is in the edited cell. */
export async function keepAll(panel: NotebookPanel): Promise<void> {
  const cells = panel.content.widgets.filter((cell) => isAgentCell(cell) && !partsOf(sourceOf(cell)).code && !proposedBy(cell).length);
  const failures: string[] = [];
  for (const cell of cells) {
    const name = partsOf(sourceOf(cell)).request.replace(/\s+/g, " ").slice(0, LONGEST_REQUEST);
    const whyNot = (await checking(keepInPlace(panel, cell))) ?? (partsOf(sourceOf(cell)).code ? "" : "It was changed after it ran, so its code is only proposed.");
    if (whyNot) failures.push(`“${name}”\n${whyNot}`);
  }
  const summary = cells.length ? `Kept the code of ${cells.length - failures.length} of ${cells.length} agent cells` : "No agent cell is without its code";
  if (failures.length) await tell(summary, failures.join("\n\n"));
  else Notification.success(summary, { autoClose: 5000 });
}

/** Returns why the cell has no code to keep, if it has none. */
async function keepInPlace(panel: NotebookPanel, cell: Cell): Promise<string | undefined> {
  const run = runOf(cell) ?? "";
  if (!RUN_ID.test(run)) return "It shows no run. Run it first.";
  const was = sourceOf(cell);
  const { text, offer } = await execute(panel, `%agent keep ${run} --in-place`);
  if (!offer) return text;
  if (cell.isDisposed) return "It was moved or deleted meanwhile.";
  const { request, code } = partsOf(was);
  if (code && code.trim() !== offer.text.trim()) proposeCode(cell, offer.text, "The run's code, in place of what the cell has.");
  else if (request !== offer.jazz_nb_was?.trim()) proposeCode(cell, offer.text, "The request has changed since this code was written.");
  else putCode(cell, was, offer.text);
  return undefined;
}

/** For a run that no agent cell shows, such as one of the Python API. A cell that has this code already will do. */
async function keepInANewCell(panel: NotebookPanel, { run, button, failure }: Click, { app }: Lab): Promise<void> {
  const { failed, text, offer } = await checking(execute(panel, `%agent keep ${run}`));
  if (!offer) return tell(failed ? failure : "Keep code", text);
  const cells = panel.content.widgets;
  const copy = cells.findIndex((cell) => cell.model.type === "code" && sourceOf(cell).trim() === offer.text.trim());
  const above = cells.find(({ node }) => node.contains(button));
  await goTo(app.shell, panel, copy >= 0 ? copy : insert(panel.content, [{ source: offer.text, tags: [] }], above));
}

function checking<T>(work: Promise<T>): Promise<T> {
  const notice = Notification.emit("Checking the run's code", "in-progress", { autoClose: 3_600_000 });
  return work.finally(() => Notification.dismiss(notice));
}
