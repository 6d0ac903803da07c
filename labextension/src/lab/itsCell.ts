/** A notebook's name, on a card or in the table of runs, leads to the cell that made the run. */

import { PathExt } from "@jupyterlab/coreutils";
import { goTo, isAgentCell, runOf } from "./cells";
import { type Click, folderOf, type Lab } from "./ownNotebook";

export async function goToItsCell({ button, run }: Click, lab: Lab): Promise<void> {
  const { notebook: path, cell } = await lab.server.origin(folderOf(button, lab), run);
  if (!path) throw new Error("Its notebook has been deleted, or moved outside Jupyter. Open a moved one once, and its runs follow it.");
  const opened = () => lab.notebooks.find(({ context }) => context.localPath === path);
  if (!opened()) await lab.app.commands.execute("docmanager:open", { path });
  await new Promise(requestAnimationFrame); // by then the tracker has it
  const panel = opened();
  if (!panel) return; // Notebook 7 has opened it in another page
  await Promise.all([panel.context.ready, panel.revealed]);
  const cells = panel.content.widgets;
  // A cell gets a new id when it is cut and pasted, and in an old notebook whenever that is opened.
  const own = cells.find(({ model }) => model.id === cell) ?? cells.find((each) => isAgentCell(each) && runOf(each) === run);
  if (!own) throw new Error(`${PathExt.basename(path)} no longer has that cell. "Inspect" on its card shows the run.`);
  await goTo(lab.app.shell, panel, cells.indexOf(own));
}
