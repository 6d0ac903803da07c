/** What is drawn in the user's code cells: a proposed edit with its buttons, and the Fix button under an error. */

import { unifiedMergeView } from "@codemirror/merge";
import { Compartment } from "@codemirror/state";
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Notification } from "@jupyterlab/apputils";
import { CodeCell } from "@jupyterlab/cells";
import type { CodeMirrorEditor } from "@jupyterlab/codemirror";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { type PanelLayout, Widget } from "@lumino/widgets";
import { type ComponentChild, render } from "preact";
import type { Proposal } from "../protocol";
import { canBeFixed, goTo, insertAgentCell, isOnScreen } from "./cells";
import { Commands, FIX } from "./commands";
import { accept, acceptAndRun, deliver, outcome, pendingIn, reject } from "./proposals";

const PAUSE = 50; // milliseconds, so that a stream of outputs is not looked through for each of them

/** It acts on its own cell, whichever notebook is current. `command` does the same by a shortcut. */
type Button = (props: { act: (cell: CodeCell, panel: NotebookPanel) => unknown; command: string; children: string }) => ComponentChild;

export function drawInCells(app: JupyterFrontEnd, panel: NotebookPanel): void {
  const attended = new WeakSet<CodeCell>();
  const attendAll = () => {
    for (const cell of panel.content.widgets) {
      if (!(cell instanceof CodeCell) || attended.has(cell)) continue;
      attended.add(cell);
      attend(app, panel, cell);
    }
  };
  panel.context.model.cells.changed.connect(attendAll);
  attendAll();
}

function attend({ commands, shell }: JupyterFrontEnd, panel: NotebookPanel, cell: CodeCell): void {
  const notebook = panel.content;
  const Button: Button = ({ act, command, children }) => {
    const keys = commands.keyBindings.find((binding) => binding.command === command)?.keys.join(", ");
    const click = () => void goTo(shell, panel, notebook.widgets.indexOf(cell)).then(() => act(cell, panel));
    return (
      <button type="button" class="jz-button" title={keys?.replace(" ", "+")} onClick={click}>
        {children}
      </button>
    );
  };
  const fix = () => insertAgentCell(shell, panel, FIX);
  const showDiff = diffIn(cell);
  const belowTheCode = stripIn(cell, ({ widgets }) => widgets.findIndex((each) => each.hasClass("jp-Cell-inputWrapper")) + 1);
  const belowTheError = stripIn(cell, ({ widgets }) => widgets.length);

  const update = async () => {
    for (const edited of deliver(notebook, cell).filter((each) => !isOnScreen(each))) {
      const actions = [{ label: "Show", callback: () => void goTo(shell, panel, notebook.widgets.indexOf(edited)) }];
      Notification.info("The agent proposes an edit to a cell.", { actions, autoClose: 8000 });
    }
    await cell.ready; // a windowed cell has no editor until it is first in view
    const proposal = pendingIn(cell);
    const text = proposal && outcome(proposal, cell);
    showDiff(text);
    belowTheCode(proposal && <Choice proposal={proposal} isStale={text === undefined} Button={Button} />);
    belowTheError(!proposal && !cell.model.isDirty && canBeFixed(cell) && <Button act={fix} command={Commands.fix}>Fix</Button>);
  };
  let timer: number | undefined;
  const soon = () => {
    timer ??= window.setTimeout(() => {
      timer = undefined;
      if (!cell.isDisposed) void update();
    }, PAUSE);
  };
  cell.model.sharedModel.changed.connect(soon, cell);
  soon();
}

function Choice({ proposal, isStale, Button }: { proposal: Proposal; isStale: boolean; Button: Button }) {
  const note = isStale ? "You have changed this cell since, so it cannot be applied." : proposal.note;
  return (
    <section class="jz-choice" aria-label="Proposed edit">
      <p>
        <strong>Proposed edit</strong> {note.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}
      </p>
      {!isStale && <Button act={acceptAndRun} command={Commands.acceptAndRun}>Accept and run</Button>}
      {!isStale && <Button act={accept} command={Commands.accept}>Accept</Button>}
      <Button act={reject} command={Commands.reject}>Reject</Button>
      {isStale && <pre>{proposal.source}</pre>}
    </section>
  );
}

/**
 * Returns a function that shows how the cell's text differs from another, or stops doing so.
 *
 * The merge view expects its editor to hold the new text. Ours keeps the user's until they accept. So the new text is
 * given as the "original", and `cells.css` swaps the colours.
 */
function diffIn(cell: CodeCell): (text: string | undefined) => void {
  const slot = new Compartment();
  let shown: string | undefined;
  return (text) => {
    const editor = cell.editor as CodeMirrorEditor | null;
    if (!editor || text === shown) return;
    shown = text;
    if (!slot.get(editor.state)) editor.injectExtension(slot.of([]));
    editor.editor.dispatch({ effects: slot.reconfigure([]) }); // or it would keep its last original
    cell.toggleClass("jz-has-diff", text !== undefined);
    if (text === undefined) return;
    editor.editor.dispatch({ effects: slot.reconfigure(unifiedMergeView({ original: text, mergeControls: false, gutter: false })) });
  };
}

/** Returns a function that draws a strip across the cell, or takes it away. */
function stripIn(cell: CodeCell, place: (layout: PanelLayout) => number): (content: ComponentChild) => void {
  let strip: Widget | undefined;
  return (content) => {
    if (!content || cell.isDisposed) {
      strip?.dispose();
      strip = undefined;
      return;
    }
    if (!strip) {
      const layout = cell.layout as PanelLayout;
      strip = new Widget();
      strip.addClass("jz-strip");
      strip.node.dataset.lmSuppressShortcuts = "true"; // so that Enter presses a button
      layout.insertWidget(place(layout), strip);
    }
    render(<div class="jz">{content}</div>, strip.node);
  };
}
