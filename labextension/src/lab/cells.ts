/** Reading and inserting cells. Nothing here executes one. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { Cell, ICodeCellModel } from "@jupyterlab/cells";
import type { IError, IOutput } from "@jupyterlab/nbformat";
import type { Notebook, NotebookPanel } from "@jupyterlab/notebook";
import type { CodeCell, OutputMetadata } from "../protocol";

export const MAGIC = /^\s*%%agent(?=\s|$)/;
const LOADS = /^\s*%(re)?load_ext\s+jazz_nb\b/m;
const CELL_MAGIC = /^\s*%%/;
const OLD_FOOTER = /· run (\d{8}-\d{6}-[0-9a-f]+)$/gm;
// eslint-disable-next-line no-control-regex
const COLOURS = /\u001b\[[\d;]*[A-Za-z]/g;
const LONGEST = 4000; // characters of a cell, and of its traceback

export function isAgentCell(cell: Cell | null): boolean {
  return cell?.model.type === "code" && MAGIC.test(cell.model.sharedModel.getSource());
}

export function errorOf(cell: Cell | null): IError | undefined {
  return outputsOf(cell).find((output): output is IError => output.output_type === "error");
}

/** Returns the id of the last run that the cell's outputs show. */
export function runOf(cell: Cell | null): string | undefined {
  const runs = outputsOf(cell).map((output) => runInMetadata(output) ?? runInOldFooter(output));
  return runs.findLast(Boolean);
}

/** Returns each output of the notebook that shows the run. */
export function outputsShowing(notebook: Notebook, run: string): { cell: ICodeCellModel; index: number; output: IOutput }[] {
  return notebook.widgets.flatMap((cell) =>
    outputsOf(cell).flatMap((output, index) => (runInMetadata(output) === run ? [{ cell: cell.model as ICodeCellModel, index, output }] : [])),
  );
}

function runInMetadata(output: IOutput): string | undefined {
  return (output.metadata as Partial<OutputMetadata> | undefined)?.jazz_nb_run;
}

/** Reads an output that jazz-nb 0.1.0 saved, which names its run only in the footer of its plain text. */
function runInOldFooter(output: IOutput): string | undefined {
  const text = (output.data as Record<string, string | string[]> | undefined)?.["text/plain"];
  return Array.from([text].flat().join("\n").matchAll(OLD_FOOTER)).at(-1)?.[1];
}

/** Inserts cells below one, by default the active one. Returns the index of the first. */
export function insert(notebook: Notebook, cells: CodeCell[], above = notebook.activeCell): number {
  const at = above ? notebook.widgets.indexOf(above) + 1 : 0;
  notebook.model?.sharedModel.insertCells(
    at,
    cells.map(({ source, tags }) => ({ cell_type: "code", source, metadata: tags.length ? { tags } : {} })),
  );
  return at;
}

/** Brings the notebook to the front, with this cell selected, in view and focused, so that Shift+Enter runs it. */
export async function goTo(shell: JupyterFrontEnd.IShell, { id, content: notebook }: NotebookPanel, index: number): Promise<void> {
  shell.activateById(id);
  notebook.deselectAll();
  notebook.activeCellIndex = index;
  notebook.mode = "command";
  await new Promise(requestAnimationFrame); // by then a notebook that was hidden has its size
  await notebook.scrollToItem(index).catch(() => undefined); // a windowed cell is not drawn until then
  await notebook.activeCell?.ready;
  notebook.activeCell?.node.focus({ preventScroll: true });
}

/** Inserts an `%%agent` cell with the cursor after `request`, and first a cell that loads the magic if none does yet. */
export async function insertAgentCell(shell: JupyterFrontEnd.IShell, panel: NotebookPanel, request = "", material = ""): Promise<void> {
  const notebook = panel.content;
  const loader = notebook.widgets.slice(0, notebook.activeCellIndex + 1).some(isLoader) ? [] : ["%load_ext jazz_nb"];
  const sources = [...loader, `%%agent\n${request}${material}`];
  const first = insert(notebook, sources.map((source) => ({ source, tags: [] })));
  await goTo(shell, panel, first + loader.length);
  notebook.mode = "edit";
  notebook.activeCell?.editor?.focus();
  notebook.activeCell?.editor?.setCursorPosition({ line: 1, column: request.length });
}

/** Markdown and a prompt can only mention the line. */
function isLoader({ model }: Cell): boolean {
  const source = model.sharedModel.getSource();
  return model.type === "code" && !CELL_MAGIC.test(source) && LOADS.test(source);
}

/** Returns a cell's source and traceback in fences, inside which the magic replaces no `{name}`. */
export function evidence(cell: Cell, error: IError): string {
  const traceback = error.traceback.join("\n").replace(COLOURS, "").replace(/^-+\n/, "") || `${error.ename}: ${error.evalue}`;
  return `\n\n${fenced(cell.model.sharedModel.getSource(), "python")}\n\n${fenced(traceback, "text")}`;
}

function fenced(text: string, language: string): string {
  const shown = text.length > LONGEST ? `${text.slice(0, LONGEST / 2)}\n[…]\n${text.slice(-LONGEST / 2)}` : text;
  const fence = "`".repeat(Math.max(3, ...Array.from(shown.matchAll(/`+/g), ([run]) => run.length + 1)));
  return `${fence}${language}\n${shown.toWellFormed().trimEnd()}\n${fence}`;
}

function outputsOf(cell: Cell | null): IOutput[] {
  return cell?.model.type === "code" ? (cell.model as ICodeCellModel).sharedModel.getOutputs() : [];
}
