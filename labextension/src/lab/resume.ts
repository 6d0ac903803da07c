/** The Resume and Run anew buttons. Each leaves the kernel an order for the run's cell, and then executes that cell. */

import type { Cell } from "@jupyterlab/cells";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { goTo, insert, isAgentCell, runOf } from "./cells";
import { agrees } from "./dialogs";
import { insisting } from "./insisting";
import { call } from "./magics";
import { type Click, type Lab, ownNotebook } from "./ownNotebook";

const ANEW = "The agent starts afresh, so what the recorded run did outside the kernel may happen again.";

export async function resume(click: Click, lab: Lab): Promise<void> {
  const notebook = await ownNotebook(lab, click);
  if (!notebook) return;
  const showing = notebook.content.widgets.filter((cell) => runOf(cell) === click.run);
  const own = showing.find(isAgentCell);
  if (own) await order(notebook, "resume", click.run, own.model.id);
  await executeCell(lab, notebook, own ?? cellWith(await order(notebook, "offer_resume_cell", click.run), notebook, showing.at(-1)));
}

/** The new run belongs to the cell that holds the button, and leaves the recorded one alone, wherever that was made. */
export async function runAnew({ button, run }: Click, lab: Lab): Promise<void> {
  const notebook = lab.notebooks.find(({ node }) => node.contains(button));
  const cell = notebook?.content.widgets.find(({ node }) => node.contains(button));
  if (!notebook || !cell || !isAgentCell(cell)) throw new Error("This is no agent cell. Add --fresh to the request's own cell, and execute that.");
  if (!(await agrees("Run anew?", ANEW, "Run anew"))) return;
  await order(notebook, "run_anew", run, cell.model.id);
  await executeCell(lab, notebook, cell);
}

/** Returns the code that the kernel offers. What it prints may be any thread's, so that is never executed. */
async function order(notebook: NotebookPanel, name: string, ...values: string[]): Promise<string> {
  const { failed, text, offer } = await insisting(() => call(notebook, name, ...values));
  if (failed) throw new Error(text);
  return offer?.text ?? "";
}

function cellWith(source: string, { content }: NotebookPanel, above?: Cell): Cell | undefined {
  const copy = content.widgets.find(({ model }) => model.type === "code" && model.sharedModel.getSource() === source);
  return copy ?? content.widgets[insert(content, [{ source, tags: [] }], above)];
}

async function executeCell({ app }: Lab, notebook: NotebookPanel, cell?: Cell): Promise<void> {
  if (!cell || cell.isDisposed) return;
  await goTo(app.shell, notebook, notebook.content.widgets.indexOf(cell));
  void NotebookActions.runCells(notebook.content, [cell], notebook.sessionContext);
}
