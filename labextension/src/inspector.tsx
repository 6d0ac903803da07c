/** The inspector, and the table of runs that opens it. This is anywidget's entry point. */

import type { RenderProps } from "@anywidget/types";
import { render } from "preact";
import { useState } from "preact/hooks";
import { type Ask, askNobody, connect, Trouble, useAnswer } from "./inspector/asking";
import { RunView } from "./inspector/run";
import { Table } from "./inspector/table";
import { whenKernelGoes } from "./kernel";
import { ownKeys } from "./keys";
import "./styles/shared.css";
import "./styles/inspector.css";

function Inspector({ ask }: { ask: Ask }) {
  const start = useAnswer(ask, { type: "start" });
  const [opened, open] = useState<string | null>(null);
  const [page, setPage] = useState(0);
  const run = start.answer?.run ?? opened;
  return (
    <section class="jz jz-inspector" aria-label="Run inspector" {...ownKeys}>
      {!start.answer && <Trouble of={start} />}
      {run && <RunView key={run} ask={ask} run={run} back={opened ? () => open(null) : null} />}
      {!run && start.answer && <Table ask={ask} page={page} turn={setPage} open={open} />}
    </section>
  );
}

export default {
  render({ model, el }: RenderProps) {
    const { ask, hangUp } = connect(model);
    render(<Inspector ask={ask} />, el);
    const stopWatching = whenKernelGoes(model, () => {
      hangUp();
      render(<Inspector ask={askNobody} />, el);
    });
    return () => {
      stopWatching();
      render(null, el);
      hangUp();
    };
  },
};
