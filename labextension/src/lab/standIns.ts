/**
 * Puts a run's outputs in place of the one that stands in for them, in a cell that this page did not execute.
 *
 * JupyterLab gives a kernel's outputs only to the page that asked for them. After a reload they still go by on the
 * kernel's channel, and are taken from there. Where the run ended unseen, or its kernel died, the server makes them from
 * the journal: see `jazz_nb/server/stand_ins.py`.
 */

import type { ICodeCellModel } from "@jupyterlab/cells";
import type { IOutput } from "@jupyterlab/nbformat";
import type { Notebook, NotebookPanel } from "@jupyterlab/notebook";
import { KernelMessage } from "@jupyterlab/services";
import { Poll } from "@lumino/polling";
import type { OutputMetadata, StandInMetadata, Underway } from "../protocol";
import type { Server } from "./server";

const EVERY = 2000; // milliseconds
const OUTPUTS = ["display_data", "stream", "error", "execute_result"];

interface StandIn {
  cell: ICodeCellModel;
  index: number;
  underway: Underway;
}

export function underwayIn(metadata: unknown): Underway | undefined {
  return (metadata as Partial<StandInMetadata> | undefined)?.jazz_nb_underway;
}

/** `autosaves` says whether the user lets JupyterLab save unasked. */
export function lookAfterStandIns(panel: NotebookPanel, server: Server, autosaves: () => boolean): void {
  const save = saver(panel, autosaves);
  const poll = new Poll({
    name: "jazz-nb:stand-ins",
    frequency: { interval: EVERY, max: 10 * EVERY },
    standby: "never",
    factory: async () => {
      save();
      await Promise.all(orphans(panel.content).map(({ underway }) => fetchOutputs(panel.content, server, underway)));
    },
  });
  void panel.context.ready.then(() => poll.refresh());
  panel.disposed.connect(() => poll.dispose());
  takeFromTheKernel(panel);
}

async function fetchOutputs(notebook: Notebook, server: Server, underway: Underway): Promise<void> {
  const { outputs } = await server.outputs(underway);
  const standIn = orphans(notebook).find((each) => each.underway.run === underway.run); // the kernel may have been faster
  if (outputs && standIn) replace(standIn, outputs as IOutput[]);
}

function takeFromTheKernel({ content, sessionContext }: NotebookPanel): void {
  let adopted: { request: string; cell: ICodeCellModel } | undefined;
  sessionContext.iopubMessage.connect((_, message) => {
    const request = (message.parent_header as Partial<KernelMessage.IHeader>).msg_id ?? "";
    if (KernelMessage.isUpdateDisplayDataMsg(message)) {
      const { data, metadata } = message.content;
      const run = (metadata as Partial<OutputMetadata>).jazz_nb_run;
      const standIn = standIns(content).find(({ underway }) => underway.run === run);
      if (!standIn || underwayIn(metadata)) return;
      replace(standIn, [{ output_type: "display_data", data, metadata }]);
      adopted = { request, cell: standIn.cell };
    } else if (adopted?.request === request && OUTPUTS.includes(message.header.msg_type) && !adopted.cell.isDisposed) {
      const output = { ...message.content, output_type: message.header.msg_type } as IOutput;
      delete output.transient;
      adopted.cell.outputs.add(output);
    }
  });
}

/** Returns a function that saves the notebook once for each run that lasts. A stand-in is no use unless it is on disk. */
function saver({ content, context }: NotebookPanel, autosaves: () => boolean): () => void {
  const saved = new Set<string>();
  let lasting = new Set<string>();
  let isSaving = false;
  const runs = () => standIns(content).map(({ underway }) => underway.run);
  context.saveState.connect((_, state) => {
    isSaving = state === "started";
    if (isSaving) runs().forEach((run) => saved.add(run));
  });
  return () => {
    const isDue = runs().some((run) => lasting.has(run) && !saved.has(run));
    lasting = new Set(runs());
    if (isDue && !isSaving && context.model.dirty && context.contentsModel?.writable && autosaves()) {
      context.save().catch(() => undefined); // JupyterLab has told the user
    }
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
      const underway = underwayIn(cell.outputs.get(index).metadata);
      return underway ? [{ cell, index, underway }] : [];
    }),
  );
}
