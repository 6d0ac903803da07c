/** The Resume and Run anew buttons. Each leaves the kernel an order for the run's cell, and then executes that cell. */

import { showErrorMessage } from "@jupyterlab/apputils";
import type { Cell } from "@jupyterlab/cells";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { wording } from "../wording";
import { goTo, insert, isAgentCell, runOf } from "./cells";
import { agrees } from "./dialogs";
import { call } from "./kernelButtons";
import { type Click, clickOn } from "./magics";
import { type Lab, ownNotebook } from "./ownNotebook";
import "../styles/buttons.css";

const NOT_RESUMED = "The run was not resumed";
const NOT_STARTED = "No run was started";
const ANEW = "The agent starts afresh, so what the recorded run did outside the kernel may happen again.";

const underway = new Set<string>(); // the runs whose order waits for a busy kernel

export function resumeOnClick(event: MouseEvent, lab: Lab): void {
  serve(clickOn("jazz-nb-resume", event), (click) => resume(click, lab), NOT_RESUMED);
  serve(clickOn("jazz-nb-anew", event), (click) => runAnew(click, lab), NOT_STARTED);
}

function serve(click: Click | undefined, act: (click: Click) => Promise<void>, failure: string): void {
  if (!click || underway.has(click.run)) return;
  underway.add(click.run);
  act(click)
    .catch((error: unknown) => showErrorMessage(failure, wording(error)))
    .finally(() => underway.delete(click.run));
}

async function resume(click: Click, lab: Lab): Promise<void> {
  const notebook = await ownNotebook(lab, click, NOT_RESUMED);
  if (!notebook) return;
  const showing = notebook.content.widgets.filter((cell) => runOf(cell) === click.run);
  const own = showing.find(isAgentCell);
  if (own) await order(notebook, "resume", click.run, own.model.id);
  await executeCell(lab, notebook, own ?? cellWith(await order(notebook, "print_resume_cell", click.run), notebook, showing.at(-1)));
}

/** The new run belongs to the cell that holds the button, and leaves the recorded one alone, wherever that was made. */
async function runAnew({ button, run }: Click, lab: Lab): Promise<void> {
  const notebook = lab.notebooks.find(({ node }) => node.contains(button));
  const cell = notebook?.content.widgets.find(({ node }) => node.contains(button));
  if (!notebook || !cell || !isAgentCell(cell)) throw new Error("This is no agent cell. Add --fresh to the request's own cell, and execute that.");
  if (!(await agrees("Run anew?", ANEW, "Run anew"))) return;
  await order(notebook, "run_anew", run, cell.model.id);
  await executeCell(lab, notebook, cell);
}

/** Returns what the kernel printed. */
async function order(notebook: NotebookPanel, name: string, ...values: string[]): Promise<string> {
  const { failed, text } = await call(notebook, name, ...values);
  if (failed) throw new Error(text);
  return text.trim();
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
