import { showErrorMessage } from "@jupyterlab/apputils";
import { Poll } from "@lumino/polling";
import { Widget } from "@lumino/widgets";
import { type ComponentChildren, render } from "preact";
import { Field } from "../components/field";
import { NotebookName } from "../components/status";
import type { Card, ListedRun, RunListing } from "../protocol";
import { keepSteady } from "../steady";
import { wording } from "../wording";
import { RunCard } from "./card";
import { agrees } from "./dialogs";
import { runsIcon } from "./icons";
import { inPlace, queued } from "./order";
import type { Server } from "./server";

export const TITLE = "Agent runs";
const BATCH = 20;
const EVERY = 1500; // milliseconds
const EVERY_FOR_THE_BADGE = 3000;
const LOST = `Its answer, its steps and what it saved are removed from the store for good. It can no longer be undone or resumed.

Its record is also what stops its effects from being repeated: if you run its cell again, it may write, send or change everything again.

Your notebook, variables and files stay as they are.`;

/** What the sidebar needs of the rest of JupyterLab. */
export interface Workbench {
  folder: () => string;
  /** The name of the open notebook's file, if there is one. */
  notebook: () => string | undefined;
  /** The folders of the notebooks that have a kernel. */
  foldersAtWork: () => string[];
  inspect: (folder: string, card: Card) => void;
  open: (folder: string, run: string) => void;
  insert: (folder: string, run: string) => void;
}

/** The runs that wait in another folder, and the card of the first. */
interface Away {
  folder: string;
  waiting: string[];
  card: Card;
}

/** The list of runs. While it is hidden, it asks only how many wait, for the badge on its icon. */
export class Sidebar extends Widget {
  private shown: { folder: string; search: string; listing?: RunListing; error?: string } = { folder: "", search: "" };
  /** The cards as they stand, and the one that is unfolded for being the newest. */
  private drawn: { runs: ListedRun[]; newest?: string } = { runs: [] };
  private away: Away[] = [];
  private hasPointer = false;
  private readonly list = this.node.appendChild(document.createElement("div"));
  private readonly letGo = keepSteady(this.list);
  private limit = BATCH;
  private search = "";
  private looks = 0;
  private readonly poll = new Poll({
    name: "jazz-nb:runs",
    factory: () => this.look(),
    frequency: { interval: EVERY_FOR_THE_BADGE, backoff: false },
    standby: () => document.hidden,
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
    this.list.className = "jz-list";
    this.list.addEventListener("pointerenter", () => (this.hasPointer = true));
    this.list.addEventListener("pointerleave", () => {
      this.hasPointer = false;
      this.draw();
    });
  }

  refresh(): void {
    void this.poll.refresh();
  }

  override dispose(): void {
    this.poll.dispose();
    this.letGo();
    render(null, this.list);
    super.dispose();
  }

  protected override onAfterShow(): void {
    this.poll.frequency = { ...this.poll.frequency, interval: EVERY };
    this.draw();
    this.refresh();
  }

  protected override onAfterHide(): void {
    this.poll.frequency = { ...this.poll.frequency, interval: EVERY_FOR_THE_BADGE };
  }

  private async look(): Promise<void> {
    const { search, isVisible } = this;
    const folder = this.workbench.folder();
    const look = ++this.looks;
    if (folder !== this.shown.folder) {
      this.shown = { folder, search };
      this.drawn = { runs: [] };
      this.limit = BATCH;
      this.draw();
    }
    const news = await this.server.list(folder, isVisible ? this.limit : 0, this.workbench.notebook(), search).then(
      (listing) => ({ listing }),
      (error: unknown) => ({ listing: this.shown.listing, error: wording(error) }),
    );
    const here = news.listing?.waiting ?? [];
    const away = (await this.waitingAwayFrom(folder)).filter(({ card }) => !here.includes(card.id));
    if (look !== this.looks) return; // a refresh can overtake a slow answer
    this.away = away;
    this.badge(new Set([...here, ...away.flatMap(({ waiting }) => waiting)]).size);
    if (!isVisible) return;
    if (search !== this.shown.search) this.drawn = { runs: [] }; // the user has asked for another list
    this.shown = { folder, search, ...news };
    this.draw();
  }

  private async waitingAwayFrom(here: string): Promise<Away[]> {
    const others = [...new Set(this.workbench.foldersAtWork())].filter((folder) => folder !== here);
    const looks = others.map(async (folder) => {
      const { waiting, runs } = await this.server.list(folder, 0).then((all) => (all.waiting.length ? this.server.list(folder, BATCH) : all));
      const card = runs.find(({ id }) => waiting.includes(id));
      return card && "request" in card ? [{ folder, waiting, card }] : [];
    });
    return (await Promise.allSettled(looks)).flatMap((look) => (look.status === "fulfilled" ? look.value : []));
  }

  private badge(waiting: number): void {
    const caption = waiting ? `${TITLE}: ${waiting} waiting for you` : TITLE;
    if (caption === this.title.caption) return;
    this.title.caption = caption;
    const { id = this.id } = this.title.dataset;
    this.title.dataset = waiting ? { id, "jz-waiting": String(waiting) } : { id };
  }

  private async remove(folder: string, run: string, what: string): Promise<void> {
    if (!(await agrees("Delete this run?", `${what}\n\n${LOST}`, "Delete"))) return;
    try {
      await this.server.delete(folder, run);
    } catch (error) {
      return showErrorMessage("The run was not deleted", wording(error));
    }
    this.drawn = { runs: [] };
    if (this.shown.listing) this.shown.listing.runs = this.shown.listing.runs.filter(({ id }) => id !== run);
    this.draw();
    this.refresh();
  }

  private arranged(fresh: ListedRun[]): typeof this.drawn {
    const { runs, newest } = this.drawn;
    const isHeld = this.hasPointer && runs.length > 0;
    const latest = fresh.map(({ id }) => id).sort().at(-1);
    this.drawn = isHeld ? { runs: inPlace(runs, fresh), newest } : { runs: queued(runs, fresh), newest: latest };
    return this.drawn;
  }

  private draw(): void {
    const { folder, search, listing, error } = this.shown;
    const { runs, newest } = this.arranged(listing?.runs ?? []);
    const waiting = listing?.waiting.length ?? 0;
    const more = () => {
      this.limit += BATCH;
      this.refresh();
    };
    const find = (text: string) => {
      this.search = text;
      this.limit = BATCH;
      this.draw();
      this.refresh();
    };
    render(
      <div class="jz" data-folder={folder}>
        <div class="jz-title">
          <h2>{TITLE}</h2>
          <span class="jz-hint">
            {waiting > 0 && <strong>{waiting} waiting · </strong>}/{folder}
          </span>
          <Field label="Search runs" hint="Search" value={this.search} change={find} enter={find} />
        </div>
        {this.away.map(({ folder, card }) => (
          <p key={folder} class="jz-notice" data-tone="warning" data-folder={folder}>
            A run waits for you in /{folder} {card.notebook && <NotebookName card={card} />}
          </p>
        ))}
        {error && <Complaint text={error} />}
        {!listing && !error && <p class="jz-hint">Reading the runs</p>}
        {listing?.total === 0 && search.trim() && <p class="jz-hint">No run in this folder has those words.</p>}
        {listing?.total === 0 && !search.trim() && (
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
      <Complaint key={entry.id} text={`Run ${entry.id}: ${entry.error} `}>
        <button class="jz-link" onClick={() => void this.remove(folder, entry.id, `Run ${entry.id}`)}>
          Delete
        </button>
      </Complaint>
    ) : (
      <RunCard
        key={entry.id}
        card={entry}
        isNewest={isNewest}
        control={(request) => server.control(folder, entry.id, request).then(() => this.refresh())}
        open={() => workbench.open(folder, entry.id)}
        inspect={() => workbench.inspect(folder, entry)}
        remove={() => void this.remove(folder, entry.id, `“${entry.request}”`)}
        insert={workbench.notebook() ? () => workbench.insert(folder, entry.id) : null}
      />
    );
  }
}

function Complaint({ text, children }: { text: string; children?: ComponentChildren }) {
  return (
    <p class="jz-notice" data-tone="warning" role="status">
      {text}
      {children}
    </p>
  );
}
