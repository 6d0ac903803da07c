/** Readies the kernel for an agent cell that has just been scheduled. Its request is sent before the next microtask. */

import type { Cell } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { errorOf, isAgentCell, isUsersCode, sourceOf } from "./cells";
import { load } from "./magics";

const ABOVE = "jazz_nb_above"; // read by `jazz_nb/notebook/users_notebook.py`

export function prepare(panel: NotebookPanel, cell: Cell): void {
  if (!isAgentCell(cell)) return;
  load(panel);
  // A kernel knows the order in which cells ran, but not their places. A cell's metadata goes along with its request.
  const { widgets } = panel.content;
  const above = widgets.slice(0, widgets.indexOf(cell)).findLast(isUsersCode);
  if (!above) return;
  const error = errorOf(above);
  cell.model.setMetadata(ABOVE, { id: above.model.id, source: sourceOf(above), error: error ? `${error.ename}: ${error.evalue}` : "" });
  queueMicrotask(() => cell.model.deleteMetadata(ABOVE));
}
