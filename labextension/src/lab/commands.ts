import type { JupyterFrontEnd } from "@jupyterlab/application";
import { InputDialog, showErrorMessage } from "@jupyterlab/apputils";
import type { Cell } from "@jupyterlab/cells";
import { PathExt } from "@jupyterlab/coreutils";
import { type INotebookTracker, NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { began } from "../components/status";
import { wording } from "../wording";
import { canBeFixed, goTo, insert, insertAgentCell, isOnScreen, isUsersCode, nearest, runOf } from "./cells";
import { agentIcon, changeIcon, codeIcon, explainIcon } from "./icons";
import { keepAll } from "./keep";
import { accept, acceptAndRun, pendingIn, reject } from "./proposals";
import type { Server } from "./server";

export const Commands = {
  showRuns: "jazz-nb:show-runs",
  insertAgentCell: "jazz-nb:insert-agent-cell",
  insertCode: "jazz-nb:insert-run-code",
  fix: "jazz-nb:ask-about-error",
  explain: "jazz-nb:explain-cell",
  change: "jazz-nb:change-cell",
  accept: "jazz-nb:accept-edit",
  acceptAndRun: "jazz-nb:accept-edit-and-run",
  reject: "jazz-nb:reject-edit",
  keepAll: "jazz-nb:keep-all-code",
  openAsNotebook: "jazz-nb:open-run-as-notebook",
};

export const FIX = "Fix the cell above.";
const MOST_OFFERED = 50;

type Arguments = Readonly<Record<string, unknown>>;

export function addCommands({ commands, shell }: JupyterFrontEnd, server: Server, notebooks: INotebookTracker | null, here: () => string) {
  const notebook = () => notebooks?.currentWidget;
  const cell = () => notebooks?.activeCell ?? null;
  const folderIn = (args: Arguments) => (typeof args.folder === "string" ? args.folder : here());
  const runIn = async (args: Arguments) =>
    typeof args.run === "string" ? args.run : (runOf(cell()) ?? (await choose(server, folderIn(args))));
  const addAgentCell = async (request?: string) => {
    const target = notebook();
    if (target) await insertAgentCell(shell, target, request);
  };

  commands.addCommand(Commands.insertAgentCell, {
    label: "Insert Agent Cell Below",
    caption: "Insert an %%agent cell below",
    icon: ({ isPalette }) => (isPalette ? undefined : agentIcon),
    isEnabled: () => Boolean(notebook()),
    execute: () => addAgentCell(),
  });

  commands.addCommand(Commands.fix, {
    label: "Ask the Agent to Fix This Cell",
    isEnabled: () => canBeFixed(cell()),
    execute: () => addAgentCell(FIX),
  });

  for (const [id, verb, icon, request] of [
    [Commands.explain, "Explain", explainIcon, "Explain the cell above."],
    [Commands.change, "Change", changeIcon, "Change the cell above: "],
  ] as const) {
    commands.addCommand(id, {
      label: `Ask the Agent to ${verb} This Cell`,
      caption: `${verb} this cell with the agent`,
      icon: ({ isPalette }) => (isPalette ? undefined : icon),
      isEnabled: () => isUsersCode(cell()),
      isVisible: ({ toolbar }) => !toolbar || isUsersCode(cell()),
      execute: () => addAgentCell(request),
    });
  }

  /** Adds a command on the nearest proposed edit. Nobody is to settle one unseen, so one out of view is only shown. */
  const onAnEdit = (id: string, label: string, settle: (edited: Cell, panel: NotebookPanel) => unknown) =>
    commands.addCommand(id, {
      label,
      isEnabled: () => Boolean(notebook()?.content.widgets.some(pendingIn)),
      execute: async () => {
        const panel = notebook();
        const edited = panel && nearest(panel.content, pendingIn);
        if (!edited) return;
        const isSeen = isOnScreen(edited);
        await goTo(shell, panel, panel.content.widgets.indexOf(edited));
        if (isSeen) settle(edited, panel);
      },
    });
  onAnEdit(Commands.accept, "Accept the Proposed Edit", accept);
  onAnEdit(Commands.reject, "Reject the Proposed Edit", reject);
  onAnEdit(Commands.acceptAndRun, "Accept the Proposed Edit and Run Its Cell", acceptAndRun);

  commands.addCommand(Commands.keepAll, {
    label: "Keep the Code of All Agent Cells",
    isEnabled: () => Boolean(notebook()),
    execute: telling("The code was not kept", async () => {
      const target = notebook();
      if (target) await keepAll(target);
    }),
  });

  commands.addCommand(Commands.insertCode, {
    label: "Insert an Agent Run's Code as Cells",
    caption: "Insert this run's code as cells",
    icon: ({ isPalette }) => (isPalette ? undefined : codeIcon),
    isEnabled: () => Boolean(notebook()),
    isVisible: ({ toolbar }) => !toolbar || Boolean(runOf(cell())),
    execute: telling("The run's code cannot be inserted", async (args) => {
      const target = notebook();
      const folder = folderIn(args);
      const run = await runIn(args);
      if (!target || !run) return;
      const { cells } = await server.code(folder, run);
      if (!cells.length) throw new Error("This run has run no Python code to its end. Open it as a notebook to see what it did.");
      await goTo(shell, target, insert(target.content, cells));
    }),
  });

  commands.addCommand(Commands.openAsNotebook, {
    label: "Open an Agent Run as a Notebook",
    execute: telling("The run cannot be opened", async (args) => {
      const folder = folderIn(args);
      const run = await runIn(args);
      if (!run) return;
      const { name } = await server.notebook(folder, run);
      await commands.execute("docmanager:open", { path: PathExt.join(folder, name) });
    }),
  });

  const update = () => {
    for (const id of [Commands.insertAgentCell, Commands.explain, Commands.change, Commands.insertCode]) commands.notifyCommandChanged(id);
  };
  notebooks?.activeCellChanged.connect(update);
  NotebookActions.executed.connect(update);
  NotebookActions.outputCleared.connect(update);
}

function telling(title: string, work: (args: Arguments) => Promise<void>) {
  return (args: Arguments) => work(args).catch((error: unknown) => showErrorMessage(title, wording(error)));
}

async function choose(server: Server, folder: string): Promise<string | undefined> {
  const cards = (await server.list(folder, MOST_OFFERED)).runs.filter((entry) => "request" in entry);
  if (!cards.length) throw new Error("This folder has no runs yet. Start a cell with %%agent to make one.");
  const items = cards.map((card, index) => `${index + 1}. ${began(card)} · ${(card.name || card.request).slice(0, 70).trim()}`);
  const { value } = await InputDialog.getItem({ title: "Choose a run", items });
  return value ? cards[parseInt(value) - 1]?.id : undefined;
}
