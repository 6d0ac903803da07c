/** Run All scrolls to the last cell. This keeps the cell of a run in view as it grows, until the user does anything else. */

import type { Cell, ICodeCellModel } from "@jupyterlab/cells";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { KernelMessage } from "@jupyterlab/services";
import { underwayIn } from "./standIns";

const AIMED_AT = ".jz :is(button, input, .jz-asking):hover"; // then it is steady.ts that scrolls

export function followRuns({ content, sessionContext, disposed }: NotebookPanel): void {
  let hasMovedOn = true;
  const growth = new ResizeObserver(([cell]) => {
    if (cell && !cell.target.querySelector(AIMED_AT)) cell.target.scrollIntoView({ block: "nearest" });
  });
  const moveOn = () => {
    hasMovedOn = true;
    growth.disconnect();
  };
  const listening = new AbortController();
  for (const event of ["wheel", "pointerdown", "keydown"]) {
    document.addEventListener(event, moveOn, { capture: true, passive: true, signal: listening.signal });
  }
  disposed.connect(() => {
    listening.abort();
    moveOn();
  });
  NotebookActions.executionScheduled.connect((_, { notebook }) => {
    if (notebook === content) hasMovedOn = false;
  }, content);
  sessionContext.iopubMessage.connect((_, message) => {
    const run = KernelMessage.isUpdateDisplayDataMsg(message) && underwayIn(message.content)?.run;
    const cell = run && !hasMovedOn && content.widgets.find((each) => standsInFor(each, run));
    if (!cell) return;
    growth.disconnect();
    if (!cell.inViewport) content.scrollToItem(content.widgets.indexOf(cell)).catch(() => undefined); // it may not be drawn
    growth.observe(cell.node);
  });
}

function standsInFor({ model }: Cell, run: string): boolean {
  return model.type === "code" && (model as ICodeCellModel).outputs.toJSON().some((output) => underwayIn(output)?.run === run);
}
