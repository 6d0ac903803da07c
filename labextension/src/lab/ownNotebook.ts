/**
 * A button acts only in the kernel of its run's own notebook. Any other kernel has other variables under the same names.
 *
 * That notebook is the one which has the kernel that made the run, whatever it is called by now. Once that kernel is gone,
 * it is the file that the run belongs to. A notebook's outputs prove nothing, since a duplicate has them too.
 */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { PathExt } from "@jupyterlab/coreutils";
import type { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { invites } from "./dialogs";
import type { Server } from "./server";

export interface Lab {
  app: JupyterFrontEnd;
  notebooks: INotebookTracker;
  server: Server;
}

export interface Click {
  button: HTMLElement;
  run: string;
  /** The title of a dialog that says why nothing was done. */
  failure: string;
}

/** Returns the notebook in which a click may act. If there is none, the user has been told why. */
export async function ownNotebook(lab: Lab, { button, run, failure }: Click): Promise<NotebookPanel | undefined> {
  const holder = lab.notebooks.find(({ node }) => node.contains(button));
  // An output can show a run whose store the server does not see. Then it is left to the kernel to refuse.
  const paths = await ownPaths(lab, folderOf(button, lab), run).catch((error: unknown): string[] => {
    if (holder) return [];
    throw error;
  });
  const [path] = paths;
  if (!path) {
    if (holder) return holder;
    throw new Error("This run was not made in a notebook, or that notebook is gone. Use the button under the run's cell, or type the %agent command.");
  }
  const own = lab.notebooks.find((notebook) => paths.includes(notebook.context.localPath) && (!holder || notebook === holder));
  if (own) return own;
  const why = `This run belongs to ${path}, and this works only in that notebook's kernel. Nothing was changed. Try again there.`;
  if (await invites(failure, why, `Open ${PathExt.basename(path)}`)) await lab.app.commands.execute("docmanager:open", { path });
  return undefined;
}

/** Returns the folder among whose runs a button's is. */
export function folderOf(button: HTMLElement, { notebooks }: Lab): string {
  const holder = notebooks.find(({ node }) => node.contains(button));
  return holder ? PathExt.dirname(holder.context.localPath) : (button.closest<HTMLElement>("[data-folder]")?.dataset.folder ?? "");
}

/** There are several if notebooks share the kernel. */
async function ownPaths({ app, server }: Lab, folder: string, run: string): Promise<string[]> {
  const { sessions } = app.serviceManager;
  const [origin] = await Promise.all([server.origin(folder, run), sessions.refreshRunning()]);
  const holders = [...sessions.running()].filter(({ type, kernel }) => type === "notebook" && kernel?.id === origin.kernel);
  return holders.length ? holders.map(({ path }) => path) : [origin.notebook].filter(Boolean);
}
