import { useState } from "preact/hooks";
import { Changes } from "../components/changes";
import { ControlBar } from "../components/controls";
import { Dashboard } from "../components/gauges";
import { Resume } from "../components/resume";
import { began, NotebookName, plural, Status } from "../components/status";
import type { CardWithControls, ControlRequest, RefusedMessage, RunEnding } from "../protocol";
import { wording } from "../wording";

const PATIENCE = 6000; // the end is heard of only at the next poll

/** What can be done with a run, besides what its plain buttons do. */
export interface Actions {
  control: (request: ControlRequest) => Promise<unknown>;
  inspect: () => void;
  open: () => void;
  /** Null with no notebook to insert into. */
  insert: (() => void) | null;
  remove: () => void;
}

interface Props extends Actions {
  card: CardWithControls;
  isNewest: boolean;
}

/** First comes what the run asks, does or has found. Its gauges and changes follow, and an older run folds them away. */
export function RunCard({ card, isNewest, control, inspect, open, insert, remove }: Props) {
  const [refusal, setRefusal] = useState<RefusedMessage | null>(null);
  const [wish, setUnfolded] = useState<boolean | null>(null);
  const [draft, setDraft] = useState("");
  const unfolded = wish ?? isNewest;
  const isActive = card.live || (card.status === "awaiting_approval" && !card.changes.undone);
  const send = (request: ControlRequest) => {
    setRefusal(null);
    control(request).catch((error: unknown) => {
      setRefusal({ type: "refused", text: wording(error), request });
      if (request.type === "steer") setDraft(request.text); // the box may be gone by now
    });
  };
  const facts = [plural(card.iterations, "iteration"), card.took.replaceAll(" ", "\u00a0"), card.cost];
  return (
    <article class="jz-card" aria-label={card.name || card.request}>
      <header class="jz-header">
        <Status card={card} />
        <span class="jz-facts" title={`Run ${card.id}`}>
          {began(card)}
        </span>
      </header>
      <p class="jz-asked" title={card.request}>
        {card.name && <strong>{card.name} </strong>}
        {card.request}
      </p>
      <p class="jz-hint" title={card.gauges.facts.join(" · ")}>
        {card.notebook && (
          <>
            <NotebookName card={card} />
            {" · "}
          </>
        )}
        {facts.filter(Boolean).join(" · ")}
      </p>
      {!card.is_own && (
        <p class="jz-notice" data-tone="warning">
          This run may be another user's, or from an earlier release.
        </p>
      )}
      {card.ending && <Ending ending={card.ending} unfolded={unfolded} />}
      {card.status === "running" && (
        <p class="jz-doing" title={card.step}>
          <strong>{card.gauges.activity}</strong> <code>{card.step}</code>
        </p>
      )}
      {isActive && <ControlBar controls={card.controls} refusal={refusal} send={send} drafted={setDraft} patience={PATIENCE} />}
      {!isActive && draft.trim() && (
        <p class="jz-notice" data-tone="warning" role="status">
          <strong>Not sent</strong> {draft}
        </p>
      )}
      {card.resume && (
        <p class="jz-go-on">
          <Resume card={card} />
        </p>
      )}
      {(isActive || unfolded) && <Dashboard gauges={card.gauges} chart={null} />}
      {(isActive || unfolded) && card.gauges.guards && <p class="jz-fired">{card.gauges.guards}</p>}
      {(isActive || unfolded) && <Changes changes={card.changes} />}
      <p class="jz-line-up jz-actions">
        <button class="jz-link" title="Each request, and what came of it" onClick={inspect}>
          Inspect
        </button>
        <button class="jz-link" onClick={open}>
          Open as notebook
        </button>
        {insert && (
          <button class="jz-link" title="As cells below the active one. They are not run" onClick={insert}>
            Insert code
          </button>
        )}
        {!isActive && (
          <button class="jz-link" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
            Details
          </button>
        )}
        <button class="jz-link" disabled={card.live} title={card.live ? "Stop the run first" : undefined} onClick={remove}>
          Delete
        </button>
      </p>
    </article>
  );
}

function Ending({ ending: { answer, reason }, unfolded }: { ending: RunEnding; unfolded: boolean }) {
  return (
    <div class="jz-ending" role="group" aria-label={reason ? "Reason" : "Answer"} data-folded={!unfolded || undefined}>
      {reason ? <p>{reason}</p> : <div class="jz-rich" dangerouslySetInnerHTML={{ __html: answer }} />}
    </div>
  );
}
