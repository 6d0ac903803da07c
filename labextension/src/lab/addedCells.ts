/** The cells of `add_cell`. Jupyter inserts them as one code cell, and this puts them in its place one by one. */

import { type Cell, CodeCell } from "@jupyterlab/cells";
import type { Notebook } from "@jupyterlab/notebook";

interface Offer {
  text: string;
  jazz_nb_cells?: { cell_type: "code" | "markdown"; source: string }[];
}

export async function separateAddedCells(notebook: Notebook, executed: Cell): Promise<void> {
  if (!(executed instanceof CodeCell)) return;
  const reply = await (executed.outputArea.future as CodeCell["outputArea"]["future"] | null)?.done.catch(() => undefined);
  const payloads = reply?.content.status === "ok" ? reply.content.payload : undefined;
  const offer = payloads?.find(({ source }) => source === "set_next_input") as Offer | undefined;
  const cells = offer?.jazz_nb_cells;
  if (!cells || (cells.length === 1 && cells[0]?.cell_type === "code")) return;
  const at = notebook.widgets.indexOf(executed) + 1;
  const model = notebook.model?.sharedModel;
  if (at === 0 || model?.cells[at]?.getSource() !== offer.text) return;
  model.transact(() => {
    model.insertCells(at, cells);
    model.deleteCell(at + cells.length);
  });
}
