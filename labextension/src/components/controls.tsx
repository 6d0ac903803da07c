import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { setNotifying, wantsNotifying } from "../notify";
import type { ApprovalQuestion, ApproveRequest, CallPart, ControlRequest, Controls, OpenInquiry, RefusedMessage } from "../protocol";
import { useSeen } from "../steady";
import { Field } from "./field";

const MOST_NAMED = 3; // variables on a button

type Send = (request: ControlRequest) => void;

interface Props {
  controls: Controls;
  refusal: RefusedMessage | null;
  send: Send;
  /** Is told what is in the Steer box, which goes when the run ends. */
  drafted: (text: string) => void;
  /** Milliseconds after Stop by which the end should have been heard of. */
  patience: number;
  children?: ComponentChildren;
}

/** What a person can do to a run. All of it is sent as messages, because a busy kernel loses synced state. */
export function ControlBar({ controls, refusal, send, drafted, patience, children }: Props) {
  const [clickedStop, setClickedStop] = useState(false);
  const stopping = (clickedStop && refusal?.request?.type !== "stop") || controls.stopping;
  const { question, inquiry, answer } = controls;
  if (!controls.interactive) {
    return (
      <p class="jz-controls jz-hint">
        This kernel cannot hear buttons while a cell runs. Stop the run with Jupyter's interrupt. Questions are asked
        below.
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
      <div class="jz-asking">
        {question && answer?.step === question.step ? (
          <p class="jz-hint" role="status">
            Step {answer.step} is {answer.kind === "approve" ? "approved" : "denied"}. A parked run goes on when it is resumed.
          </p>
        ) : (
          question && <Approval key={controls.asked} question={question} call={controls.call} refusal={refusal} send={send} />
        )}
        {inquiry && !controls.queued.length && <Inquiry key={inquiry.step} inquiry={inquiry} refusal={refusal} send={send} />}
      </div>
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
        <Steer hint={inquiry ? "Answer, and press Enter" : "Steer, and press Enter"} refusal={refusal} send={send} drafted={drafted} />
        {children}
        <button class="jz-button" disabled={stopping} onClick={stop}>
          {stopping ? "Stopping" : "Stop"}
        </button>
      </div>
    </div>
  );
}

function Approval({ question, call, refusal, send }: { question: ApprovalQuestion; call: CallPart[] } & Pick<Props, "refusal" | "send">) {
  const { step, rules, variables } = question;
  const [note, setNote] = useState("");
  const [box, isSeen] = useSeen<HTMLFieldSetElement>();
  const [answered, setAnswered] = useState(false);
  useEffect(() => setAnswered(false), [refusal]);
  const answer = (request: ControlRequest) => {
    setAnswered(true);
    send(request);
  };
  const approve = (scope: ApproveRequest["scope"]) => answer({ type: "approve", step, scope });
  const deny = () => answer({ type: "deny", step, note });
  return (
    <fieldset class="jz-approval" aria-label="Approval needed" ref={box} disabled={answered}>
      <p role="alert">
        <strong>Step {step} needs approval.</strong> It {question.reasons.join("; ")}.
      </p>
      <div class="jz-asked-call" tabIndex={0}>
        {call.map(({ heading, html }) => (
          <>
            {heading && <span class="jz-hint">{heading}</span>}
            <pre dangerouslySetInnerHTML={{ __html: html }} />
          </>
        ))}
      </div>
      <div class="jz-line-up">
        <button class="jz-button jz-primary" disabled={!isSeen} onClick={() => approve("once")}>
          Approve
        </button>
        {variables.length > 0 && (
          <button class="jz-button" title={variables.join(", ")} disabled={!isSeen} onClick={() => approve("variables")}>
            Approve changes to {variables.length > MOST_NAMED ? `these ${variables.length} variables` : <code>{variables.join(", ")}</code>} for
            this run
          </button>
        )}
        <button class="jz-button" title="Until this run next halts" disabled={!isSeen} onClick={() => approve("rest")}>
          Allow the rest
        </button>
        {question.offers_rules && (
          <button class="jz-button" title="In this kernel" disabled={!isSeen} onClick={() => approve("like")}>
            Always allow <code>{rules.join(", ")}</code>
          </button>
        )}
        <div class="jz-line-up jz-denial">
          <Field label="Note for the agent" hint="Why not? (optional)" value={note} change={setNote} enter={deny} />
          <button class="jz-button" disabled={!isSeen} onClick={deny}>
            Deny
          </button>
        </div>
      </div>
    </fieldset>
  );
}

/** The agent's question. An option is sent as steering, like any other answer. */
function Inquiry({ inquiry, refusal, send }: { inquiry: OpenInquiry; refusal: RefusedMessage | null; send: Send }) {
  const [box, isSeen] = useSeen<HTMLFieldSetElement>();
  const [answered, setAnswered] = useState(false);
  useEffect(() => setAnswered(false), [refusal]);
  const choose = (text: string) => {
    setAnswered(true);
    send({ type: "steer", text });
  };
  return (
    <fieldset class="jz-approval jz-inquiry" aria-label="The agent asks" ref={box} disabled={answered}>
      <div role="alert">
        <strong>The agent asks:</strong> <div class="jz-remark jz-rich" dangerouslySetInnerHTML={{ __html: inquiry.html }} />
      </div>
      <div class="jz-line-up">
        {inquiry.options.map(({ text, html }) => (
          <button class="jz-button" aria-label={text} disabled={!isSeen} onClick={() => choose(text)} dangerouslySetInnerHTML={{ __html: html }} />
        ))}
      </div>
    </fieldset>
  );
}

function Steer({ hint, refusal, send, drafted }: { hint: string } & Pick<Props, "refusal" | "send" | "drafted">) {
  const [text, setText] = useState("");
  const change = (typed: string) => {
    setText(typed);
    drafted(typed);
  };
  useEffect(() => {
    if (refusal?.request?.type === "steer") change(refusal.request.text);
  }, [refusal]);
  const enter = (typed: string) => {
    change("");
    if (typed.trim()) send({ type: "steer", text: typed });
  };
  return <Field label="Steer" hint={hint} value={text} change={change} enter={enter} />;
}

export function Notify() {
  const [wanted, setWanted] = useState(wantsNotifying);
  return (
    <label class="jz-hint" title="When the agent asks, and when the run ends">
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
