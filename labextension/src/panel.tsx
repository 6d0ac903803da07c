/** The panel under a running cell. This is anywidget's entry point. */

import type { AnyModel, InitializeProps, RenderProps } from "@anywidget/types";
import { render } from "preact";
import { useEffect, useReducer } from "preact/hooks";
import { ControlBar, Notify } from "./components/controls";
import { Feed } from "./components/feed";
import { Dashboard } from "./components/gauges";
import { Header } from "./components/header";
import { Pager } from "./components/pager";
import { ownKeys } from "./keys";
import { canNotify, notifier } from "./notify";
import type { PanelMessage, PanelRequest } from "./protocol";
import { learn, nothing } from "./store";
import "./styles/shared.css";

const PATIENCE = 2000;

function Panel({ model }: { model: AnyModel }) {
  const [known, dispatch] = useReducer(learn, nothing);
  const send = (request: PanelRequest) => model.send(request);

  useEffect(() => {
    const receive = (message: PanelMessage) => dispatch(message);
    model.on("msg:custom", receive);
    send({ type: "sync" }); // what was sent before this view existed is lost
    return () => model.off("msg:custom", receive);
  }, [model]);

  if (known.final) {
    return <div class="jp-RenderedHTMLCommon" dangerouslySetInnerHTML={{ __html: known.final }} />;
  }
  return (
    <section class="jz" aria-label="Agent run" {...ownKeys}>
      <Header gauges={known.gauges} origin={known.origin} paused={Boolean(known.controls?.question)} />
      {known.gauges && <Dashboard gauges={known.gauges} chart={known.chart} />}
      <Feed rows={known.rows} live={known.live} send={known.controls?.interactive ? send : null} />
      {known.page && <Pager page={known.page} send={send} close={() => dispatch({ type: "close page" })} />}
      {known.controls && (
        <ControlBar controls={known.controls} refusal={known.refusal} send={send} patience={PATIENCE}>
          {canNotify() && <Notify />}
        </ControlBar>
      )}
    </section>
  );
}

export default {
  // On the model, because the view is already on its way out when the end is told.
  initialize({ model }: InitializeProps) {
    model.on("msg:custom", notifier());
  },
  render({ model, el }: RenderProps) {
    render(<Panel model={model} />, el);
    return () => render(null, el);
  },
};
