/**
 * Takes our `set_next_input` payloads out of a cell's reply, before JupyterLab sees them: see `new_cells.py`.
 *
 * JupyterLab would insert all the added cells as one, and would put new text over what the user has typed meanwhile.
 */

import { type Cell, CodeCell } from "@jupyterlab/cells";
import type { Notebook } from "@jupyterlab/notebook";
import type { KernelMessage } from "@jupyterlab/services";
import { partsOf } from "./cells";
import { putCode } from "./proposals";

interface Payload {
  text: string;
  jazz_nb_cells?: { cell_type: "code" | "markdown"; source: string }[];
  jazz_nb_rewrite?: true;
}

/** For a cell that has just been scheduled. Its request is sent before the next microtask. */
export function takePayloads(notebook: Notebook, cell: Cell): void {
  queueMicrotask(() => {
    const future = cell instanceof CodeCell && (cell.outputArea.future as CodeCell["outputArea"]["future"] | undefined);
    if (!future) return;
    const { onReply } = future;
    future.onReply = (reply) => {
      const content = reply.content as Partial<KernelMessage.IExecuteReply>;
      content.payload = content.payload?.filter((each) => !take(each as unknown as Payload, notebook, cell, future.msg.content.code));
      return onReply(reply);
    };
  });
}

/** Returns whether the payload was ours. `sent` is the text that the kernel saw. */
function take({ text, jazz_nb_cells: cells, jazz_nb_rewrite: rewrites }: Payload, notebook: Notebook, cell: Cell, sent: string): boolean {
  if (cells) notebook.model?.sharedModel.insertCells(notebook.widgets.indexOf(cell) + 1, cells);
  if (rewrites) putCode(cell, sent, partsOf(text).code);
  return Boolean(cells ?? rewrites);
}
