/**
 * New text for a cell. It is put there only while the cell still holds the text that it was written for.
 *
 * A proposal arrives in the metadata of an output: see `jazz_nb/views/edits.py`. From there it goes into the metadata of
 * its own cell, where it outlasts that output and a reload. The cell also notes the ids that it has been offered, so that
 * an answer which is shown again proposes nothing again.
 *
 * The agent's try of it is undone once the user chooses, or runs the cell. Else its change would stay though rejected, or
 * be made twice. It is never undone later, since by then the same values may be the user's own work. A proposal
 * that replaces another takes over its try: `undoes` then names both runs, the newest first.
 */

import { Notification } from "@jupyterlab/apputils";
import type { Cell, ICodeCellModel } from "@jupyterlab/cells";
import { type Notebook, NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import type { Proposal } from "../protocol";
import { metadataOf, partsOf, sourceOf } from "./cells";
import { call, RUN_ID } from "./magics";

const PENDING = "jazz_nb_edit";
const OFFERED = "jazz_nb_offered";
const MOST_REMEMBERED = 20;
const TRY_STAYS = "What the agent changed when it tried this edit was not put back: it has been changed since, or its run is gone.";
const REFUSAL = "Refusal"; // the error where the run is undone already, or is another notebook's
const MASK = /\[masked(?: [\w.-]+)?\]/;

export function pendingIn({ model }: Cell): Proposal | undefined {
  return model.getMetadata(PENDING) as Proposal | undefined;
}

export function proposedBy({ model }: Cell): Proposal[] {
  const { outputs } = model as ICodeCellModel;
  return Array.from({ length: outputs.length }, (_, index) => metadataOf(outputs.get(index)).jazz_nb_edits ?? []).flat();
}

/** Offers each new proposal in this cell's outputs to its own cell, and renews one whose run has gone on. Returns those cells. */
export function deliver(notebook: Notebook, holder: Cell): Cell[] {
  return proposedBy(holder).flatMap((proposal) => {
    const cell = cellFor(proposal, notebook, holder);
    if (!cell) return [];
    const offered = (cell.model.getMetadata(OFFERED) ?? []) as string[];
    const pending = pendingIn(cell);
    if (pending?.id === proposal.id ? pending.note === proposal.note : offered.includes(proposal.id)) return [];
    const earlier = triesIn(cell).filter((run) => !proposal.id.startsWith(run));
    cell.model.setMetadata(OFFERED, [...offered, proposal.id].slice(-MOST_REMEMBERED));
    cell.model.setMetadata(PENDING, { ...proposal, undoes: [proposal.undoes, ...earlier].join(" ").trim() });
    return [cell];
  });
}

/** A kernel is not always told a cell's id, and an old notebook gets new ids whenever it is opened. */
function cellFor(proposal: Proposal, { widgets }: Notebook, holder: Cell): Cell | undefined {
  const fits = (cell: Cell) => cell.model.type === "code" && outcome(proposal, cell) !== undefined;
  const upToHolder = widgets.slice(0, widgets.indexOf(holder) + 1);
  return widgets.find(({ model }) => model.id === proposal.cell_id) ?? upToHolder.findLast(fits) ?? widgets.find(fits);
}

/** Returns the text that the cell would get, unless it has been changed since. A line with a mask keeps its secret. */
export function outcome({ was, source }: Proposal, cell: Cell): string | undefined {
  const seen = was.trimEnd().split("\n");
  const lines = sourceOf(cell).trimEnd().split("\n");
  if (lines.length !== seen.length || !lines.every((line, index) => isShownAs(line, seen[index] ?? ""))) return undefined;
  const real = Map.groupBy(lines, (_, index) => seen[index]); // lines with different secrets can look alike
  const unmasked = (line: string) => {
    const alike = real.get(line) ?? [];
    return (alike.length > 1 ? alike.shift() : alike[0]) ?? line;
  };
  return source.split("\n").map(unmasked).join("\n");
}

function isShownAs(line: string, shown: string): boolean {
  if (!MASK.test(shown)) return line === shown;
  const around = shown.split(MASK).map((part) => part.replace(/[^\w\s]/g, "\\$&"));
  return new RegExp(`^${around.join(".+")}$`).test(line);
}

/** Returns whether there was a proposal that could still be applied. */
export function accept(cell: Cell, panel: NotebookPanel): boolean {
  const proposal = pendingIn(cell);
  const text = proposal && outcome(proposal, cell);
  if (text === undefined) return false;
  reject(cell, panel);
  write(cell, text);
  return true;
}

export function acceptAndRun(cell: Cell, panel: NotebookPanel): void {
  if (accept(cell, panel)) void NotebookActions.runCells(panel.content, [cell], panel.sessionContext);
}

export function reject(cell: Cell, panel: NotebookPanel): void {
  void undoTries(cell, panel).then((stays) => stays && Notification.warning(TRY_STAYS, { autoClose: 10_000 }));
  cell.model.deleteMetadata(PENDING);
}

/** For a cell that has just been scheduled, and whose request is yet to be sent. */
export function beforeItRuns(cell: Cell, panel: NotebookPanel): void {
  const proposal = pendingIn(cell);
  if (!proposal?.undoes) return;
  void undoTries(cell, panel);
  cell.model.setMetadata(PENDING, { ...proposal, undoes: "" });
}

function triesIn(cell: Cell): string[] {
  return (pendingIn(cell)?.undoes ?? "").split(" ").filter((run) => RUN_ID.test(run));
}

/** Returns whether one stays. Without a kernel, nothing is left to undo. */
async function undoTries(cell: Cell, panel: NotebookPanel): Promise<boolean> {
  const outcomes = await Promise.all(triesIn(cell).map((run) => call(panel, "undo_a_try", run).catch(() => undefined)));
  return outcomes.some((outcome) => outcome?.error && outcome.error !== REFUSAL);
}

/** Puts kept code into an agent cell that still holds `was`. Where the user has typed since, it is only proposed. */
export function putCode(cell: Cell, was: string, code: string): void {
  if (sourceOf(cell).trimEnd() === was.trimEnd()) write(cell, withCode(was, code));
  else proposeCode(cell, code, "You typed in this cell meanwhile, so its code is only proposed.");
}

export function proposeCode(cell: Cell, code: string, note: string): void {
  const was = sourceOf(cell);
  cell.model.setMetadata(PENDING, { id: "", cell_id: cell.model.id, was, source: withCode(was, code), note, undoes: "" } satisfies Proposal);
}

function withCode(source: string, code: string): string {
  return `${partsOf(source).head}\n\n${code.trimEnd()}`;
}

/** It is one step of Jupyter's undo, apart from what was typed just before or is typed just after. */
function write({ model: { sharedModel } }: Cell, text: string): void {
  const { undoManager } = sharedModel as { undoManager?: { stopCapturing(): void } | null };
  undoManager?.stopCapturing();
  sharedModel.updateSource(0, sharedModel.getSource().length, text);
  undoManager?.stopCapturing();
}
