import { useRef, useState } from "preact/hooks";
import { Pages } from "../components/buttons";
import { began, NotebookName, Status } from "../components/status";
import type { Card } from "../protocol";
import { type Ask, Trouble, useAnswer, useBeat } from "./asking";

const BEAT = 2000; // milliseconds between looks at the store
const HEADINGS = ["Request", "Notebook", "Status", "Began", "Iterations", "Cost", "Id"];

interface Props {
  ask: Ask;
  page: number;
  turn: (page: number) => void;
  open: (run: string) => void;
}

export function Table({ ask, page, turn, open }: Props) {
  const [looks, setLooks] = useState(0);
  const runs = useAnswer(ask, { type: "runs", page }, looks);
  const entries = runs.answer?.entries ?? [];
  const root = useRef<HTMLDivElement>(null);
  useBeat(BEAT, () => {
    if (root.current?.checkVisibility({ contentVisibilityAuto: true })) setLooks((count) => count + 1);
  });
  return (
    <div ref={root} class="jz-runs">
      <Trouble of={runs} />
      <table aria-label="Runs">
        <thead>
          <tr>
            {HEADINGS.map((heading) => (
              <th scope="col">{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {entries.map((entry) => (
            <tr key={entry.id}>
              {"error" in entry ? (
                <td class="jz-unreadable" colSpan={HEADINGS.length - 1}>
                  {entry.error}
                </td>
              ) : (
                <Cells card={entry} open={open} />
              )}
              <td class="jz-hint">{entry.id}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {runs.answer?.pages === 0 && <p class="jz-hint jz-trouble">There are no runs yet.</p>}
      <Pages page={runs.answer?.page ?? page} pages={runs.answer?.pages ?? 0} labels={["Newer runs", "Older runs"]} turn={turn} />
    </div>
  );
}

function Cells({ card, open }: { card: Card; open: Props["open"] }) {
  return (
    <>
      <td>
        <button class="jz-link" title={card.request} onClick={() => open(card.id)}>
          {card.name && <strong>{card.name} </strong>}
          {card.request}
        </button>
      </td>
      <td>{card.notebook && <NotebookName card={card} />}</td>
      <td>
        <Status card={card} />
      </td>
      <td>{began(card)}</td>
      <td>{card.iterations.toLocaleString()}</td>
      <td>{card.cost || "–"}</td>
    </>
  );
}
