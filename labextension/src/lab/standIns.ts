/**
 * Puts a run's outputs in place of the one that stands in for them, in a cell that this page did not execute.
 *
 * JupyterLab gives a kernel's outputs only to the page that asked for them. After a reload they still go by on the
 * kernel's channel, and are taken from there. Where the run ended unseen, or its kernel died, the server makes them from
 * the journal, and it has the stand-ins that came while no page was there: see `jazz_nb/server/stand_ins.py`.
 */

import type { ICodeCellModel } from "@jupyterlab/cells";
import { PathExt } from "@jupyterlab/coreutils";
import type { IOutput } from "@jupyterlab/nbformat";
import { type Notebook, NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { KernelMessage } from "@jupyterlab/services";
import { Poll } from "@lumino/polling";
import type { Underway } from "../protocol";
import { isAgentCell, metadataOf, sourceOf } from "./cells";
import type { Server } from "./server";

const EVERY = 2000; // milliseconds
const OUTPUTS = ["display_data", "stream", "error", "execute_result"];

interface StandIn {
  cell: ICodeCellModel;
  index: number;
  underway: Underway;
}

export function underwayIn(output: object): Underway | undefined {
  return metadataOf(output).jazz_nb_underway;
}

/** `autosaves` says whether the user lets JupyterLab save unasked. */
export function lookAfterStandIns(panel: NotebookPanel, server: Server, autosaves: () => boolean): void {
  const save = saver(panel, autosaves);
  const known = new Set<string>(); // the runs that this page has had a stand-in for
  let mayHaveMissed = false;
  const poll = new Poll({
    name: "jazz-nb:stand-ins",
    frequency: { interval: EVERY, max: 10 * EVERY },
    standby: "never",
    factory: async () => {
      save();
      for (const { underway } of standIns(panel.content)) known.add(underway.run);
      if (mayHaveMissed) {
        mayHaveMissed = false;
        await fetchMissed(panel, server, known);
      }
      await Promise.all(orphans(panel.content).map(({ underway }) => fetchOutputs(panel, server, underway)));
    },
  });
  const catchUp = () => {
    mayHaveMissed = true;
    void poll.refresh();
  };
  void panel.context.ready.then(catchUp);
  panel.sessionContext.connectionStatusChanged.connect((_, status) => status === "connected" && catchUp());
  panel.sessionContext.iopubMessage.connect(({ session }, message) => {
    const run = KernelMessage.isUpdateDisplayDataMsg(message) && underwayIn(message.content)?.run;
    if (!run) return;
    if ((message.parent_header as Partial<KernelMessage.IHeader>).session === session?.kernel?.clientId) known.add(run);
    else catchUp();
  });
  panel.disposed.connect(() => poll.dispose());
  takeFromTheKernel(panel);
}

async function fetchMissed({ content, context }: NotebookPanel, server: Server, known: Set<string>): Promise<void> {
  const cells = content.widgets.filter(({ model }) => model.type === "code");
  const texts = cells.map((cell) => ({ id: cell.model.id, source: sourceOf(cell) }));
  const { outputs } = await server.missed(PathExt.dirname(context.localPath), { name: PathExt.basename(context.localPath), cells: texts });
  for (const [index, output] of Object.entries(outputs as Record<string, IOutput>)) {
    const cell = cells[Number(index)]?.model as ICodeCellModel | null;
    const run = underwayIn(output)?.run ?? "";
    if (cell && cell.executionState !== "running" && !known.has(run)) cell.outputs.fromJSON([output]);
    known.add(run);
  }
}

async function fetchOutputs({ content, context }: NotebookPanel, server: Server, underway: Underway): Promise<void> {
  const { outputs } = await server.outputs(PathExt.dirname(context.localPath), underway);
  const standIn = orphans(content).find((each) => each.underway.run === underway.run); // the kernel may have been faster
  if (outputs && standIn) replace(standIn, outputs as IOutput[]);
}

function takeFromTheKernel({ content, sessionContext }: NotebookPanel): void {
  let adopted: { request: string; cell: ICodeCellModel } | undefined;
  sessionContext.iopubMessage.connect((_, message) => {
    const request = (message.parent_header as Partial<KernelMessage.IHeader>).msg_id ?? "";
    if (KernelMessage.isUpdateDisplayDataMsg(message)) {
      const { data, metadata } = message.content;
      const run = metadataOf(message.content).jazz_nb_run;
      const standIn = standIns(content).find(({ underway }) => underway.run === run);
      if (!standIn || underwayIn(message.content)) return;
      replace(standIn, [{ output_type: "display_data", data, metadata }]);
      adopted = { request, cell: standIn.cell };
    } else if (adopted?.request === request && OUTPUTS.includes(message.header.msg_type) && !adopted.cell.isDisposed) {
      const output = { ...message.content, output_type: message.header.msg_type } as IOutput;
      delete output.transient;
      adopted.cell.outputs.add(output);
    }
  });
}

/**
 * A cell that is not on disk can be given no answer there, and its panel outlasts a reload only if its stand-in is. So this
 * saves the notebook as an agent cell is executed. The function that it returns saves it once more for each run that lasts.
 */
function saver({ content, context }: NotebookPanel, autosaves: () => boolean): () => void {
  const saved = new Set<string>();
  let lasting = new Set<string>();
  let isSaving = false;
  const runs = () => standIns(content).map(({ underway }) => underway.run);
  const save = () => {
    if (isSaving || !context.model.dirty || !context.contentsModel?.writable || !autosaves()) return;
    isSaving = true;
    context.save().catch(() => (isSaving = false)); // JupyterLab has told the user
  };
  context.saveState.connect((_, state) => {
    isSaving = state === "started";
    if (isSaving) runs().forEach((run) => saved.add(run));
  });
  NotebookActions.executionScheduled.connect((_, { notebook, cell }) => notebook === content && isAgentCell(cell) && save(), content);
  return () => {
    const isDue = runs().some((run) => lasting.has(run) && !saved.has(run));
    lasting = new Set(runs());
    if (isDue) save();
  };
}

function replace({ cell, index }: StandIn, outputs: IOutput[]): void {
  const others = cell.outputs.toJSON();
  cell.outputs.fromJSON([...others.slice(0, index), ...outputs, ...others.slice(index + 1)]);
}

function orphans(notebook: Notebook): StandIn[] {
  return standIns(notebook).filter(({ cell }) => cell.executionState !== "running");
}

function standIns(notebook: Notebook): StandIn[] {
  const cells = notebook.widgets.flatMap(({ model }) => (model.type === "code" ? [model as ICodeCellModel] : []));
  return cells.flatMap((cell) =>
    Array.from({ length: cell.outputs.length }).flatMap((_, index) => {
      const underway = underwayIn(cell.outputs.get(index));
      return underway ? [{ cell, index, underway }] : [];
    }),
  );
}
