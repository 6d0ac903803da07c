/** The models of `jazz_nb/views/rows.py`, each drawn by its shape. */

import type { VNode } from "preact";
import type { Notice, PageRequest, RemarkRow, Row, StepOutput, StepRow } from "../protocol";

type Read = ((request: PageRequest) => void) | null;

/** `printed` is the running code's. Other tools may be running beside it, and print nothing. */
export function Rows({ rows, printed, send }: { rows: Row[]; printed: string; send: Read }) {
  return rows.map((row) => (
    <div key={row.index} class="jz-row" {...nested(row.depth)}>
      <Drawn row={row} printed={printed} send={send} />
    </div>
  ));
}

function Drawn({ row, printed, send }: { row: Row; printed: string; send: Read }): VNode {
  switch (row.shape) {
    case "remark":
      return <Remark row={row} />;
    case "step":
      return <Step row={row} printed={row.phase === "running" && row.code !== null ? printed : ""} send={send} />;
    case "notice":
      return <NoticeLine row={row} />;
  }
}

function nested(depth: number) {
  return depth ? ({ role: "group", "aria-label": `Sub-agent at depth ${depth}`, style: { "--jz-depth": depth } } as const) : {};
}

function Remark({ row }: { row: RemarkRow }) {
  return (
    <>
      {row.reasoning && (
        <details class="jz-thought">
          <summary>Reasoning</summary>
          <p class="jz-reasoning">{row.reasoning}</p>
        </details>
      )}
      {row.html && <div class="jz-remark jz-rich" dangerouslySetInnerHTML={{ __html: row.html }} />}
    </>
  );
}

export function NoticeLine({ row }: { row: Notice }) {
  return (
    <p class="jz-notice" data-tone={row.tone}>
      <strong>{row.title}</strong> {row.text}
      {row.diff.split("\n").map((line) => line && <code class="jz-diff" data-sign={line[0]}>{line}</code>)}
    </p>
  );
}

function Step({ row, printed, send }: { row: StepRow; printed: string; send: Read }) {
  const { offload } = row;
  return (
    <div class="jz-step" data-phase={row.phase}>
      <span class="jz-number">{row.step}</span>
      <div class="jz-call">
        {row.code === null ? <pre>{row.title}</pre> : <pre dangerouslySetInnerHTML={{ __html: row.code }} />}
        <span class="jz-verdict">{[row.verdict, row.took].filter(Boolean).join(" · ")}</span>
      </div>
      {row.arguments.map(({ name, text }) => (
        <div class="jz-call jz-argument">
          <span class="jz-hint">{name}</span>
          <pre>{text}</pre>
        </div>
      ))}
      {offload && (
        <button
          class="jz-button jz-chip"
          title="Open the whole result"
          disabled={!send}
          onClick={() => send?.({ type: "read", reference: offload.reference, offset: 0 })}
        >
          {offload.label}
        </button>
      )}
      {row.outputs.map((output) => (
        <Shown output={output} />
      ))}
      {printed && <Shown output={{ kind: "text", content: printed.trimEnd() }} fromEnd />}
    </div>
  );
}

function Shown({ output: { kind, content }, fromEnd }: { output: StepOutput; fromEnd?: boolean }) {
  if (kind === "image") {
    return <img class="jz-figure" src={content} alt="A figure that the agent drew" />;
  }
  if (kind === "html") {
    return <div class="jz-output jz-rich" dangerouslySetInnerHTML={{ __html: content }} />;
  }
  return (
    <div class="jz-output" data-kind={kind} data-from-end={fromEnd || kind === "error" || undefined}>
      <pre>{content}</pre>
    </div>
  );
}
