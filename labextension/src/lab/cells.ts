/** Reading and inserting cells. Nothing here executes one. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { Cell, ICodeCellModel } from "@jupyterlab/cells";
import type { IError, IOutput } from "@jupyterlab/nbformat";
import type { Notebook, NotebookPanel } from "@jupyterlab/notebook";
import type { CodeCell, EditsMetadata, StandInMetadata } from "../protocol";

export const MAGIC = /^\s*%%agent(?=\s|$)/;
export const KEPT = /^# Kept code\b/m; // the line at which an agent cell's code begins
const LOADS = /^\s*%(re)?load_ext\s+jazz_nb\b/m;
const OURS = /^[ \t]*%(agent\b|(re)?load_ext jazz_nb\b).*/gm;
const CELL_MAGIC = /^\s*%%/;
const OLD_FOOTER = /· run (\d{8}-\d{6}-[0-9a-f]+)$/gm;

export function sourceOf({ model }: Cell): string {
  return model.sharedModel.getSource();
}

export function isAgentCell(cell: Cell | null): boolean {
  return cell?.model.type === "code" && MAGIC.test(sourceOf(cell));
}

/** Returns the parts of an agent cell. Its `head` is the line of flags and the request. */
export function partsOf(source: string): { head: string; request: string; code: string } {
  const end = KEPT.exec(source)?.index ?? source.length;
  const head = source.slice(0, end).trimEnd();
  return { head, request: head.trimStart().replace(/^.*/, "").trim(), code: source.slice(end) };
}

export function isUsersCode(cell: Cell | null): boolean {
  const isPython = cell?.model.type === "code" && /python|plain/.test(cell.model.mimeType); // plain until a kernel has said
  return isPython && !isAgentCell(cell) && Boolean(sourceOf(cell).replace(OURS, "").trim());
}

export function canBeFixed(cell: Cell | null): boolean {
  const error = errorOf(cell);
  return error !== undefined && error.ename !== "KeyboardInterrupt" && isUsersCode(cell);
}

export function errorOf(cell: Cell | null): IError | undefined {
  if (cell?.model.type !== "code") return undefined;
  const { outputs } = cell.model as ICodeCellModel;
  const all = Array.from({ length: outputs.length }, (_, index) => outputs.get(index));
  return all.find(({ type }) => type === "error")?.toJSON() as IError | undefined;
}

/** Whether its code is in view. */
export function isOnScreen({ inputArea, parent }: Cell): boolean {
  const [code, page] = [inputArea, parent].map((widget) => widget?.node.getBoundingClientRect());
  return Boolean(code?.height && page && code.bottom > page.top && code.top < page.bottom);
}

/** Returns the cell that is wanted and nearest to the active one. Of two as near, it is the one above. */
export function nearest({ widgets, activeCellIndex }: Notebook, isWanted: (cell: Cell) => unknown): Cell | undefined {
  const distance = (cell: Cell) => Math.abs(widgets.indexOf(cell) - activeCellIndex);
  return widgets.filter(isWanted).sort((one, other) => distance(one) - distance(other))[0];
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

/** A panel's output has its metadata among its formats: see `jazz_nb/views/panel.py`. */
export function metadataOf(output: object): Partial<StandInMetadata & EditsMetadata> {
  const { data, metadata } = output as { data?: Record<string, object | undefined>; metadata?: object };
  return { ...metadata, ...data?.["application/vnd.jazz-nb.metadata+json"] };
}

function runInMetadata(output: IOutput): string | undefined {
  return metadataOf(output).jazz_nb_run;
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
  // Of a cell with a long output, Jupyter may have shown only the end.
  notebook.activeCell?.node.querySelector(".jz-choice")?.scrollIntoView({ block: "nearest" });
  notebook.activeCell?.inputArea?.node.scrollIntoView({ block: "nearest" });
  notebook.activeCell?.node.focus({ preventScroll: true });
}

/** Inserts an `%%agent` cell with the cursor after `request`, and first a cell that loads the magic if none does yet. */
export async function insertAgentCell(shell: JupyterFrontEnd.IShell, panel: NotebookPanel, request = ""): Promise<void> {
  const notebook = panel.content;
  const loader = notebook.widgets.slice(0, notebook.activeCellIndex + 1).some(isLoader) ? [] : ["%load_ext jazz_nb"];
  const sources = [...loader, `%%agent\n${request}`];
  const first = insert(notebook, sources.map((source) => ({ source, tags: [] })));
  await goTo(shell, panel, first + loader.length);
  notebook.mode = "edit";
  notebook.activeCell?.editor?.focus();
  notebook.activeCell?.editor?.setCursorPosition({ line: 1, column: request.length });
}

/** Markdown and a prompt can only mention the line. */
function isLoader(cell: Cell): boolean {
  return cell.model.type === "code" && !CELL_MAGIC.test(sourceOf(cell)) && LOADS.test(sourceOf(cell));
}

function outputsOf(cell: Cell | null): IOutput[] {
  return cell?.model.type === "code" ? (cell.model as ICodeCellModel).sharedModel.getOutputs() : [];
}
