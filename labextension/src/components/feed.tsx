import { useLayoutEffect, useRef } from "preact/hooks";
import type { LiveText, PanelRequest, Row } from "../protocol";
import { MOST_ROWS } from "../store";
import { Rows } from "./rows";

const NEAR = 24; // pixels from the end that still count as being there

interface Props {
  rows: Row[];
  live: LiveText;
  /** Null where the kernel cannot hear. */
  send: ((request: PanelRequest) => void) | null;
}

/** What has happened, newest last. It follows the run until the reader scrolls away. */
export function Feed({ rows, live, send }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const scroll = useRef({ following: true, top: 0 });

  const follow = () => {
    if (box.current && scroll.current.following) {
      box.current.scrollTop = box.current.scrollHeight;
      scroll.current.top = box.current.scrollTop;
    }
  };
  const onScroll = ({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: { currentTarget: HTMLElement }) => {
    const atEnd = scrollHeight - scrollTop - clientHeight < NEAR;
    scroll.current = { following: atEnd || (scroll.current.following && scrollTop >= scroll.current.top), top: scrollTop };
  };
  useLayoutEffect(follow);

  const first = rows[0]?.index ?? 0;
  const isFull = rows.length >= MOST_ROWS;
  return (
    // A figure has no height until it has loaded.
    <div class="jz-feed" ref={box} role="group" aria-label="Steps" tabIndex={0} onScroll={onScroll} onLoadCapture={follow}>
      {first > 0 && isFull && <p class="jz-hint">For earlier steps, open this run as a notebook from the Agent runs sidebar.</p>}
      {first > 0 && !isFull && send && (
        <button class="jz-button jz-earlier" onClick={() => send({ type: "rows", before: first })}>
          Show earlier steps
        </button>
      )}
      <Rows rows={rows.map(withoutQuestion)} printed={live.output} send={send} />
      {live.reasoning && <p class="jz-reasoning">{live.reasoning}</p>}
      {live.text && <p class="jz-streaming">{live.text}</p>}
    </div>
  );
}

/** Leaves out the code of a step that needs approval, because the question below the feed shows it. */
function withoutQuestion(row: Row): Row {
  return row.shape === "step" && row.phase === "needs_approval" ? { ...row, code: null, arguments: [] } : row;
}
