import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { setNotifying, wantsNotifying } from "../notify";
import type { ApprovalQuestion, ApproveRequest, ControlRequest, Controls, RefusedMessage } from "../protocol";
import { Field } from "./field";

type Send = (request: ControlRequest) => void;

interface Props {
  controls: Controls;
  refusal: RefusedMessage | null;
  send: Send;
  /** Milliseconds after Stop by which the end should have been heard of. */
  patience: number;
  children?: ComponentChildren;
}

/** What a person can do to a run. All of it is sent as messages, because a busy kernel loses synced state. */
export function ControlBar({ controls, refusal, send, patience, children }: Props) {
  const [clickedStop, setClickedStop] = useState(false);
  const stopping = (clickedStop && refusal?.request?.type !== "stop") || controls.stopping;
  const { question, answer } = controls;
  if (!controls.interactive) {
    return (
      <p class="jz-controls jz-hint">
        This kernel cannot hear buttons while a cell runs. Stop the run with Jupyter's interrupt. Approvals are asked
        for below.
      </p>
    );
  }
  const stop = () => {
    setClickedStop(true);
    send({ type: "stop" });
  };
  return (
    // Without this attribute, Ctrl+Enter in a text box runs the cell again.
    <div class="jz-controls" data-lm-suppress-shortcuts="true">
      {question && answer?.step === question.step ? (
        <p class="jz-hint" role="status">
          Step {answer.step} is {answer.kind === "approve" ? "approved" : "denied"}. A parked run goes on when it is resumed.
        </p>
      ) : (
        question && <Approval key={controls.asked} question={question} refusal={refusal} send={send} />
      )}
      {controls.queued.map((text) => (
        <p class="jz-hint">Queued for the next request: {text}</p>
      ))}
      {refusal && (
        <p class="jz-notice" data-tone="warning" role="alert">
          {refusal.text}
        </p>
      )}
      {stopping && <Unstoppable patience={patience} />}
      <div class="jz-line-up">
        <Steer refusal={refusal} send={send} />
        {children}
        <button class="jz-button" disabled={stopping} onClick={stop}>
          {stopping ? "Stopping" : "Stop"}
        </button>
      </div>
    </div>
  );
}

function Approval({ question, refusal, send }: { question: ApprovalQuestion; refusal: RefusedMessage | null; send: Send }) {
  const { step, rules } = question;
  const [note, setNote] = useState("");
  const [answered, setAnswered] = useState(false);
  useEffect(() => setAnswered(false), [refusal]);
  const answer = (request: ControlRequest) => {
    setAnswered(true);
    send(request);
  };
  const approve = (scope: ApproveRequest["scope"]) => answer({ type: "approve", step, scope });
  const deny = () => answer({ type: "deny", step, note });
  return (
    <fieldset class="jz-approval" aria-label="Approval needed" disabled={answered}>
      <p role="alert">
        <strong>Step {step} needs approval.</strong> It {question.reasons.join("; ")}.
      </p>
      <pre tabIndex={0}>{question.code}</pre>
      <div class="jz-line-up">
        <button class="jz-button jz-primary" onClick={() => approve("once")}>
          Approve
        </button>
        <button class="jz-button" title="Until this run next halts" onClick={() => approve("rest")}>
          Allow the rest
        </button>
        {rules.length > 0 && (
          <button class="jz-button" title="In this kernel" onClick={() => approve("like")}>
            Always allow <code>{rules.join(", ")}</code>
          </button>
        )}
        <div class="jz-line-up jz-denial">
          <Field label="Note for the agent" hint="Why not? (optional)" value={note} change={setNote} enter={deny} />
          <button class="jz-button" onClick={deny}>
            Deny
          </button>
        </div>
      </div>
    </fieldset>
  );
}

function Steer({ refusal, send }: { refusal: RefusedMessage | null; send: Send }) {
  const [text, setText] = useState("");
  useEffect(() => {
    if (refusal?.request?.type === "steer") setText(refusal.request.text);
  }, [refusal]);
  const enter = (typed: string) => {
    if (typed.trim()) send({ type: "steer", text: typed });
    setText("");
  };
  return <Field label="Steer" hint="Steer, and press Enter" value={text} change={setText} enter={enter} />;
}

export function Notify() {
  const [wanted, setWanted] = useState(wantsNotifying);
  return (
    <label class="jz-hint" title="When approval is needed, and when the run ends">
      <input
        type="checkbox"
        checked={wanted}
        onChange={({ currentTarget: { checked } }) => {
          setWanted(checked);
          void setNotifying(checked).then(setWanted);
        }}
      />
      Notify me
    </label>
  );
}

/** Timed here, because code that holds the GIL also keeps the kernel from saying so. */
function Unstoppable({ patience }: { patience: number }) {
  const [late, setLate] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setLate(true), patience);
    return () => clearTimeout(timer);
  }, [patience]);
  return late ? (
    <p class="jz-notice" data-tone="warning" role="alert">
      This code cannot be stopped: it ignores interrupts, or is inside a C call. The run ends when it returns. To end it
      now, restart the kernel.
    </p>
  ) : null;
}
