/** The extension for JupyterLab and Notebook 7. */

import { ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { EditorExtensionRegistry, IEditorExtensionRegistry, IEditorLanguageRegistry } from "@jupyterlab/codemirror";
import { PathExt } from "@jupyterlab/coreutils";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { INotebookTracker } from "@jupyterlab/notebook";
import { addCommands, Commands } from "./commands";
import { unfoldStep } from "./figures";
import { promptAsMarkdown } from "./highlight";
import { Server } from "./server";
import { Sidebar, TITLE } from "./sidebar";
import "../styles/shared.css";
import "../styles/lab.css";

const runs: JupyterFrontEndPlugin<void> = {
  id: "jazz-nb:plugin",
  description: "Adds the Agent runs sidebar, and the commands that insert cells.",
  autoStart: true,
  optional: [INotebookTracker, IDefaultFileBrowser, ICommandPalette, ILayoutRestorer],
  activate(
    app: JupyterFrontEnd,
    notebooks: INotebookTracker | null,
    files: IDefaultFileBrowser | null,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
  ) {
    const server = new Server(app.serviceManager.serverSettings);
    const folder = () => {
      const notebook = notebooks?.currentWidget;
      return notebook ? PathExt.dirname(notebook.context.localPath) : app.serviceManager.contents.localPath(files?.model.path ?? "");
    };
    const sidebar = new Sidebar(server, {
      folder,
      hasNotebook: () => Boolean(notebooks?.currentWidget),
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
  description: "Highlights the prompt of an %%agent cell as Markdown.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, IEditorLanguageRegistry],
  async activate(_, extensions: IEditorExtensionRegistry, languages: IEditorLanguageRegistry) {
    const markdown = (await languages.getLanguage("text/x-markdown"))?.support;
    if (!markdown) return;
    extensions.addExtension({
      name: "jazz-nb:prompt",
      factory: ({ inline, model }) =>
        inline ? EditorExtensionRegistry.createImmutableExtension(promptAsMarkdown(markdown, model.sharedModel.getSource())) : null,
    });
  },
};

const figures: JupyterFrontEndPlugin<void> = {
  id: "jazz-nb:figures",
  description: "Opens the step that a figure of an answer leads to.",
  autoStart: true,
  activate: () => document.addEventListener("click", unfoldStep, { capture: true }),
};

export default [runs, highlighting, figures];
