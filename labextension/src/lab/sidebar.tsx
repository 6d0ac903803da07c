import { Poll } from "@lumino/polling";
import { Widget } from "@lumino/widgets";
import { render } from "preact";
import type { ListedRun, RunListing } from "../protocol";
import { keepSteady } from "../steady";
import { wording } from "../wording";
import { RunCard } from "./card";
import { runsIcon } from "./icons";
import { asks, inPlace, queued } from "./order";
import type { Server } from "./server";

export const TITLE = "Agent runs";
const BATCH = 20;
const EVERY = 1500; // milliseconds

/** What the sidebar needs of the rest of JupyterLab. */
export interface Workbench {
  folder: () => string;
  hasNotebook: () => boolean;
  open: (folder: string, run: string) => void;
  insert: (folder: string, run: string) => void;
}

/** The list of runs. It polls only while it can be seen. */
export class Sidebar extends Widget {
  private shown: { folder: string; listing?: RunListing; error?: string } = { folder: "" };
  /** The cards as they stand, and the one that is unfolded for being the newest. */
  private drawn: { runs: ListedRun[]; newest?: string } = { runs: [] };
  private hasPointer = false;
  private readonly list = this.node.appendChild(document.createElement("div"));
  private readonly letGo = keepSteady(this.list);
  private limit = BATCH;
  private looks = 0;
  private readonly poll = new Poll({
    name: "jazz-nb:runs",
    factory: () => this.look(),
    frequency: { interval: EVERY, backoff: false },
    standby: () => !this.isVisible || document.hidden,
  });

  constructor(
    private readonly server: Server,
    private readonly workbench: Workbench,
  ) {
    super();
    this.id = "jazz-nb-runs";
    this.title.icon = runsIcon;
    this.title.caption = TITLE;
    this.addClass("jz-sidebar");
    this.list.className = "jz-runs";
    this.list.addEventListener("pointerenter", () => (this.hasPointer = true));
    this.list.addEventListener("pointerleave", () => {
      this.hasPointer = false;
      this.draw();
    });
  }

  refresh(): void {
    if (this.isVisible) void this.poll.refresh();
  }

  override dispose(): void {
    this.poll.dispose();
    this.letGo();
    render(null, this.list);
    super.dispose();
  }

  protected override onAfterShow(): void {
    this.draw();
    this.refresh();
  }

  private async look(): Promise<void> {
    const folder = this.workbench.folder();
    const look = ++this.looks;
    if (folder !== this.shown.folder) {
      this.shown = { folder };
      this.drawn = { runs: [] };
      this.limit = BATCH;
      this.draw();
    }
    const news = await this.server.list(folder, this.limit).then(
      (listing) => ({ listing }),
      (error: unknown) => ({ listing: this.shown.listing, error: wording(error) }),
    );
    if (look === this.looks) {
      this.shown = { folder, ...news }; // a refresh can overtake a slow answer
      this.draw();
    }
  }

  private arranged(fresh: ListedRun[]): typeof this.drawn {
    const { runs, newest } = this.drawn;
    const isHeld = this.hasPointer && runs.length > 0;
    const latest = fresh.map(({ id }) => id).sort().at(-1);
    this.drawn = isHeld ? { runs: inPlace(runs, fresh), newest } : { runs: queued(runs, fresh), newest: latest };
    return this.drawn;
  }

  private draw(): void {
    const { folder, listing, error } = this.shown;
    const { runs, newest } = this.arranged(listing?.runs ?? []);
    const waiting = runs.filter((run) => "controls" in run && asks(run) && !run.controls.answer).length;
    const more = () => {
      this.limit += BATCH;
      this.refresh();
    };
    render(
      <div class="jz" data-folder={folder}>
        <div class="jz-title">
          <h2>{TITLE}</h2>
          <span class="jz-hint">
            {waiting > 0 && <strong>{waiting} waiting · </strong>}/{folder}
          </span>
        </div>
        {error && <Complaint text={error} />}
        {!listing && !error && <p class="jz-hint">Reading the runs</p>}
        {listing?.total === 0 && (
          <p class="jz-hint">
            This folder has no runs yet. Start a cell with <code>%%agent</code> to make one.
          </p>
        )}
        {runs.map((entry) => this.card(folder, entry, entry.id === newest))}
        {listing && listing.total > listing.runs.length && (
          <button class="jz-button jz-earlier" onClick={more}>
            Show older runs
          </button>
        )}
      </div>,
      this.list,
    );
  }

  private card(folder: string, entry: ListedRun, isNewest: boolean) {
    const { server, workbench } = this;
    return "error" in entry ? (
      <Complaint key={entry.id} text={`Run ${entry.id}: ${entry.error}`} />
    ) : (
      <RunCard
        key={entry.id}
        card={entry}
        isNewest={isNewest}
        control={(request) => server.control(folder, entry.id, request).then(() => this.refresh())}
        open={() => workbench.open(folder, entry.id)}
        insert={workbench.hasNotebook() ? () => workbench.insert(folder, entry.id) : null}
      />
    );
  }
}

function Complaint({ text }: { text: string }) {
  return (
    <p class="jz-notice" data-tone="warning" role="status">
      {text}
    </p>
  );
}
