/** The "Keep code" buttons. A click runs `%agent keep` in the run's own kernel, and inserts the cell that it offers. */

import { Notification, showErrorMessage } from "@jupyterlab/apputils";
import type { Notebook } from "@jupyterlab/notebook";
import { wording } from "../wording";
import { goTo, insert, isAgentCell, runOf } from "./cells";
import { tell } from "./dialogs";
import { type Click, clickOn, execute } from "./magics";
import { type Lab, ownNotebook } from "./ownNotebook";

const FAILED = "The code was not kept";

const underway = new Set<string>(); // the runs whose code is being checked

export function keepOnClick(event: MouseEvent, lab: Lab): void {
  const click = clickOn("jazz-nb-keep", event);
  if (!click || underway.has(click.run)) return;
  underway.add(click.run);
  keep(click, lab)
    .catch((error: unknown) => showErrorMessage(FAILED, wording(error)))
    .finally(() => underway.delete(click.run));
}

async function keep(click: Click, lab: Lab): Promise<void> {
  const notebook = await ownNotebook(lab, click, FAILED);
  if (!notebook) return;
  const notice = Notification.emit("Checking the run's code", "in-progress", { autoClose: 3_600_000 });
  const { failed, text, nextInput } = await execute(notebook, `%agent keep ${click.run}`).finally(() => Notification.dismiss(notice));
  if (nextInput) await goTo(lab.app.shell, notebook, cellWith(nextInput, notebook.content, click));
  else await tell(failed ? FAILED : "Keep code", text);
}

/** Returns the index of the cell that has this code, which is inserted unless the notebook has one. */
function cellWith(source: string, notebook: Notebook, { run, button }: Click): number {
  const cells = notebook.widgets;
  const copy = cells.findIndex(({ model }) => model.type === "code" && model.sharedModel.getSource().trim() === source.trim());
  if (copy >= 0) return copy;
  const above = cells.find((cell) => isAgentCell(cell) && runOf(cell) === run) ?? cells.find(({ node }) => node.contains(button));
  return insert(notebook, [{ source, tags: [] }], above);
}
