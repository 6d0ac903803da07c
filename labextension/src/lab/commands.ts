import type { JupyterFrontEnd } from "@jupyterlab/application";
import { InputDialog, showErrorMessage } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { type INotebookTracker, NotebookActions } from "@jupyterlab/notebook";
import { began } from "../components/status";
import { wording } from "../wording";
import { errorOf, evidence, goTo, insert, insertAgentCell, isAgentCell, runOf } from "./cells";
import { agentIcon, codeIcon, errorIcon } from "./icons";
import { load } from "./magics";
import type { Server } from "./server";

export const Commands = {
  showRuns: "jazz-nb:show-runs",
  insertAgentCell: "jazz-nb:insert-agent-cell",
  insertCode: "jazz-nb:insert-run-code",
  askAboutError: "jazz-nb:ask-about-error",
  openAsNotebook: "jazz-nb:open-run-as-notebook",
};

const MOST_OFFERED = 50;
const QUESTION = "This cell raised an error. Find the cause, and show how to fix it.";

type Arguments = Readonly<Record<string, unknown>>;

export function addCommands({ commands, shell }: JupyterFrontEnd, server: Server, notebooks: INotebookTracker | null, here: () => string) {
  const notebook = () => notebooks?.currentWidget;
  const cell = () => notebooks?.activeCell ?? null;
  const folderIn = (args: Arguments) => (typeof args.folder === "string" ? args.folder : here());
  const runIn = async (args: Arguments) =>
    typeof args.run === "string" ? args.run : (runOf(cell()) ?? (await choose(server, folderIn(args))));
  const addAgentCell = async (request?: string, material?: string) => {
    const target = notebook();
    if (!target) return;
    load(target);
    await insertAgentCell(shell, target, request, material);
  };

  commands.addCommand(Commands.insertAgentCell, {
    label: "Insert Agent Cell Below",
    caption: "Insert an %%agent cell below",
    icon: ({ isPalette }) => (isPalette ? undefined : agentIcon),
    isEnabled: () => Boolean(notebook()),
    execute: () => addAgentCell(),
  });

  commands.addCommand(Commands.askAboutError, {
    label: "Ask the Agent About This Error",
    caption: "Ask the agent about this error",
    icon: ({ isPalette }) => (isPalette ? undefined : errorIcon),
    isEnabled: () => Boolean(errorOf(cell())),
    isVisible: ({ toolbar }) => !toolbar || (Boolean(errorOf(cell())) && !isAgentCell(cell())),
    execute: async () => {
      const failed = cell();
      const error = errorOf(failed);
      if (failed && error) await addAgentCell(QUESTION, evidence(failed, error));
    },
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
    for (const id of [Commands.insertAgentCell, Commands.askAboutError, Commands.insertCode]) commands.notifyCommandChanged(id);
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
