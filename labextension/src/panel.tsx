/** The panel under a running cell. This is anywidget's entry point. */

import type { AnyModel, InitializeProps, RenderProps } from "@anywidget/types";
import { render } from "preact";
import { useEffect, useReducer } from "preact/hooks";
import { Changes } from "./components/changes";
import { ControlBar, Notify } from "./components/controls";
import { Feed } from "./components/feed";
import { Dashboard } from "./components/gauges";
import { Header } from "./components/header";
import { Pager } from "./components/pager";
import { whenKernelGoes } from "./kernel";
import { ownKeys } from "./keys";
import { canNotify, notifier } from "./notify";
import type { PanelMessage, PanelRequest } from "./protocol";
import { keepSteady } from "./steady";
import { learn, nothing } from "./store";
import "./styles/shared.css";

const PATIENCE = 2000;

function Panel({ model }: { model: AnyModel }) {
  const [known, dispatch] = useReducer(learn, nothing);
  const send = (request: PanelRequest) => model.send(request);
  const drafted = (text: string) => send({ type: "draft", text });

  useEffect(() => {
    const receive = (message: PanelMessage) => dispatch(message);
    model.on("msg:custom", receive);
    send({ type: "sync" }); // what was sent before this view existed is lost
    return () => model.off("msg:custom", receive);
  }, [model]);

  useEffect(() => whenKernelGoes(model, () => dispatch({ type: "kernel gone" })), [model]);

  if (known.final) {
    return <div class="jp-RenderedHTMLCommon" dangerouslySetInnerHTML={{ __html: known.final }} />;
  }
  const { controls, isGone } = known;
  return (
    <section class="jz jz-panel" aria-label="Agent run" {...ownKeys}>
      <Header gauges={known.gauges} origin={known.origin} paused={Boolean(controls?.question ?? controls?.inquiry)} isGone={isGone} />
      {known.gauges && <Dashboard gauges={known.gauges} chart={known.chart} />}
      <Feed rows={known.rows} live={known.live} send={controls?.interactive && !isGone ? send : null} />
      {known.page && <Pager page={known.page} send={send} close={() => dispatch({ type: "close page" })} />}
      {known.changes?.title && <Changes changes={known.changes} />}
      {isGone && (
        <p class="jz-controls" role="alert">
          The kernel is gone; run the cell again to resume.
        </p>
      )}
      {controls && !isGone && (
        <ControlBar controls={controls} refusal={known.refusal} send={send} drafted={drafted} patience={PATIENCE}>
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
    model.send({ type: "sync" } satisfies PanelRequest); // or a cell that is out of sight would be asked by typing
  },
  render({ model, el }: RenderProps) {
    render(<Panel model={model} />, el);
    const letGo = keepSteady(el);
    return () => {
      letGo();
      render(null, el);
    };
  },
};
