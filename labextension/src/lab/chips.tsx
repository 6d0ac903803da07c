/** The `[context optimized]` chips of saved outputs. A click opens the whole result, which the server reads: no kernel is needed. */

import { showErrorMessage } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import type { INotebookTracker } from "@jupyterlab/notebook";
import { render } from "preact";
import { Pager } from "../components/pager";
import { ownKeys } from "../keys";
import type { PageRequest, TextPage } from "../protocol";
import { wording } from "../wording";
import type { Server } from "./server";

export function openOnClick({ target }: MouseEvent, notebooks: INotebookTracker, server: Server): void {
  const chip = target instanceof Element ? target.closest<HTMLButtonElement>("button.jazz-nb-chip") : null;
  const notebook = chip && notebooks.find(({ node }) => node.contains(chip));
  if (!chip || !notebook) return;
  const [run = "", name = ""] = chip.value.split("/");
  const folder = PathExt.dirname(notebook.context.localPath);
  const place = document.createElement("div");
  chip.parentElement?.querySelector(".jz-opened")?.parentElement?.remove();
  chip.parentElement?.append(place);
  const close = () => {
    render(null, place);
    place.remove();
  };
  const draw = (page: TextPage) =>
    render(
      <div class="jz jz-opened" {...ownKeys}>
        <Pager page={page} send={send} close={close} />
      </div>,
      place,
    );
  const send = (request: PageRequest) => {
    server.result(folder, run, request).then(draw, (error: unknown) => {
      close();
      return showErrorMessage("The result cannot be opened here", `${wording(error)} Try %agent show ${run}`);
    });
  };
  send({ type: "read", reference: { kind: "result", name }, offset: 0 });
}
