/** The extension for JupyterLab and Notebook 7. */

import { ILabShell, ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { EditorExtensionRegistry, IEditorExtensionRegistry, IEditorLanguageRegistry } from "@jupyterlab/codemirror";
import { PathExt } from "@jupyterlab/coreutils";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { INotebookTracker, NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { prepare } from "./asking";
import { serveButtons } from "./buttons";
import { isAgentCell } from "./cells";
import { openOnClick } from "./chips";
import { addCommands, Commands } from "./commands";
import { explainFigure } from "./figures";
import { followRuns } from "./following";
import { promptAsMarkdown, withKeptCode } from "./highlight";
import { drawInCells } from "./inCell";
import { InspectorTab } from "./inspectorTab";
import { takePayloads } from "./payloads";
import { beforeItRuns } from "./proposals";
import { Server } from "./server";
import { Sidebar, TITLE } from "./sidebar";
import { lookAfterStandIns } from "./standIns";
import { redrawAfterUndo } from "./undo";
import "../styles/shared.css";
import "../styles/inspector.css";
import "../styles/lab.css";
import "../styles/cells.css";
import "../styles/figures.css";

const runs: JupyterFrontEndPlugin<void> = {
  id: "jazz-nb:plugin",
  description: "Adds the Agent runs sidebar, and the commands that insert cells.",
  autoStart: true,
  optional: [INotebookTracker, IDefaultFileBrowser, ICommandPalette, ILayoutRestorer, ILabShell],
  activate(
    app: JupyterFrontEnd,
    notebooks: INotebookTracker | null,
    files: IDefaultFileBrowser | null,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
    labShell: ILabShell | null,
  ) {
    const server = new Server(app.serviceManager.serverSettings);
    const folder = () => {
      const notebook = notebooks?.currentWidget;
      return notebook ? PathExt.dirname(notebook.context.localPath) : app.serviceManager.contents.localPath(files?.model.path ?? "");
    };
    const sidebar = new Sidebar(server, {
      folder,
      notebook: () => (notebooks?.currentWidget ? PathExt.basename(notebooks.currentWidget.context.localPath) : undefined),
      foldersAtWork: () => [...app.serviceManager.sessions.running()].map(({ path }) => PathExt.dirname(path)),
      inspect: (folder, card) => {
        const id = InspectorTab.idFor(card.id);
        const area = labShell ? "main" : "right"; // in Notebook 7 the main area holds one thing
        if (![...app.shell.widgets(area)].some((each) => each.id === id)) {
          app.shell.add(new InspectorTab(folder, card, server.inspecting(folder, card.id)), area);
        }
        app.shell.activateById(id);
      },
      open: (folder, run) => void app.commands.execute(Commands.openAsNotebook, { folder, run }),
      insert: (folder, run) => void app.commands.execute(Commands.insertCode, { folder, run }),
    });
    app.shell.add(sidebar, "left", { rank: 250, type: TITLE });
    restorer?.add(sidebar, sidebar.id);
    notebooks?.currentChanged.connect(() => sidebar.refresh());

    addCommands(app, server, notebooks, folder);
    app.commands.addCommand(Commands.showRuns, { label: "Show Agent Runs", execute: () => app.shell.activateById(sidebar.id) });
    for (const command of Object.values(Commands)) palette?.addItem({ command, category: "Agent", args: { isPalette: true } });
  },
};

const highlighting: JupyterFrontEndPlugin<void> = {
  id: "jazz-nb:highlighting",
  description: "Highlights the prompt of an %%agent cell as Markdown, and the code that it keeps as Python.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, IEditorLanguageRegistry],
  async activate(_, extensions: IEditorExtensionRegistry, languages: IEditorLanguageRegistry) {
    const [markdown, python] = await Promise.all(["text/x-markdown", "text/x-python"].map((mime) => languages.getLanguage(mime)));
    if (!markdown?.support || !python?.support) return;
    const language = withKeptCode(markdown.support.language, python.support.language);
    extensions.addExtension({
      name: "jazz-nb:prompt",
      factory: ({ inline, model }) =>
        inline ? EditorExtensionRegistry.createImmutableExtension(promptAsMarkdown(language, model.sharedModel.getSource())) : null,
    });
  },
};

const inNotebooks: JupyterFrontEndPlugin<void> = {
  id: "jazz-nb:notebooks",
  description: "Serves the buttons, chips and figures of a run's outputs, keeps those outputs true, and offers edits in their cells.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(app, notebooks: INotebookTracker) {
    const server = new Server(app.serviceManager.serverSettings);
    const attend = (panel: NotebookPanel) => {
      redrawAfterUndo(panel);
      lookAfterStandIns(panel, server, () => app.commands.isToggled("docmanager:toggle-autosave"));
      followRuns(panel);
      drawInCells(app, panel);
    };
    notebooks.forEach(attend);
    notebooks.widgetAdded.connect((_, panel) => attend(panel));

    serveButtons({ app, notebooks, server });
    document.body.classList.add("jazz-nb-opens-chips");
    document.addEventListener("click", (event) => openOnClick(event, notebooks, server), { capture: true });
    document.addEventListener("click", explainFigure, { capture: true });

    NotebookActions.executionScheduled.connect((_, { notebook, cell }) => {
      const panel = notebooks.find(({ content }) => content === notebook);
      if (!panel) return;
      beforeItRuns(cell, panel);
      prepare(panel, cell);
      takePayloads(notebook, cell);
    });
    // A button of a run's panel takes the focus with it when it goes, and then no shortcut works.
    NotebookActions.executed.connect((_, { notebook, cell }) => {
      if (isAgentCell(cell) && document.activeElement === document.body) notebook.activeCell?.node.focus({ preventScroll: true });
    });
  },
};

export default [runs, highlighting, inNotebooks];
