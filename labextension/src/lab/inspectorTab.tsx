/** The inspector in a tab of its own. The server answers it, so it needs no kernel and adds no cell. */

import { Widget } from "@lumino/widgets";
import { render } from "preact";
import type { Ask } from "../inspector/asking";
import { RunView } from "../inspector/run";
import type { Card } from "../protocol";
import { runsIcon } from "./icons";

const LONGEST_LABEL = 30; // characters

export class InspectorTab extends Widget {
  static idFor(run: string): string {
    return `jazz-nb-inspector-${run}`;
  }

  constructor(folder: string, { id, name, request }: Card, ask: Ask) {
    super();
    this.id = InspectorTab.idFor(id);
    this.title.label = (name || request).slice(0, LONGEST_LABEL);
    this.title.caption = request;
    this.title.icon = runsIcon;
    this.title.closable = true;
    this.addClass("jz-sidebar"); // it scrolls as that does, and has the same buttons
    this.node.tabIndex = -1;
    render(
      <section class="jz jz-inspector" aria-label="Run inspector" data-folder={folder}>
        <RunView ask={ask} run={id} back={null} />
      </section>,
      this.node,
    );
  }

  protected override onActivateRequest(): void {
    this.node.focus();
  }

  protected override onCloseRequest(): void {
    render(null, this.node);
    this.dispose();
  }
}
