/** The model of `jazz_nb/views/change_list.py`. As in a saved output, it is the extension that shows and serves the buttons. */

import type { ChangeList } from "../protocol";
import { NoticeLine } from "./rows";

export function Changes({ changes: { run, title, lines, left_out, undone, undo, keep } }: { changes: ChangeList }) {
  if (!(lines.length || undone || undo || keep)) return null;
  return (
    <div class="jz-changes" role="group" aria-label="Changes">
      {undone && <NoticeLine row={undone} />}
      {undo && (
        <button class="jazz-nb-undo" value={run} style={{ display: "none" }}>
          Undo
        </button>
      )}
      {keep && (
        <button class="jazz-nb-keep" value={run} style={{ display: "none" }}>
          Keep code
        </button>
      )}
      {title && <strong>{title}</strong>}
      {lines.map(({ name, summary }) => (
        <p class="jz-change">
          <code>{name}</code> {summary.map((part, index) => (index % 2 ? <code>{part}</code> : part))}
        </p>
      ))}
      {left_out && <p class="jz-hint">{left_out}</p>}
      {undo && (
        <p class="jz-hint jazz-nb-undo-command">
          To undo the run: <code>{undo}</code>
        </p>
      )}
      {keep && (
        <p class="jz-hint jazz-nb-keep-command">
          To keep its code: <code>{keep}</code>
        </p>
      )}
    </div>
  );
}
