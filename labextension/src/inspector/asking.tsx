/** Questions to the kernel, as promises and as a hook. */

import type { AnyModel } from "@anywidget/types";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Answers, InspectorReply, Question, Ticket } from "../protocol";
import { wording } from "../wording";

const PATIENCE = 2000; // milliseconds. It doubles with each try
const LONGEST_WAIT = 60_000;

export type Ask = <Q extends Question>(question: Q) => Promise<Answers[Q["type"]]>;

/** Takes the place of `connect`'s once the kernel has died or been restarted. */
export const askNobody: Ask = () => Promise.reject(new Error("The kernel is gone. Run this cell again to inspect the run."));

/** All views of a widget hear all its replies, so each question carries a ticket. One that may be lost is sent again. */
export function connect(model: AnyModel): { ask: Ask; hangUp: () => void } {
  const waiting = new Map<string, (reply: InspectorReply) => void>();
  const receive = (reply: InspectorReply) => {
    waiting.get(reply.ticket)?.(reply);
    waiting.delete(reply.ticket);
  };
  const send = (question: Question & Ticket, tries: number) => {
    if (!waiting.has(question.ticket)) return;
    model.send(question);
    const isRepeatable = question.type !== "export"; // that would write a second file
    if (isRepeatable) setTimeout(() => send(question, tries + 1), PATIENCE * 2 ** tries);
  };
  model.on("msg:custom", receive);
  const ask: Ask = (question) =>
    new Promise((resolve, reject) => {
      const ticket = Math.random().toString(36);
      waiting.set(ticket, ({ answer, error }) => (error ? reject(new Error(error)) : resolve(answer as Answers[(typeof question)["type"]])));
      send({ ...question, ticket }, 1);
    });
  const hangUp = () => {
    model.off("msg:custom", receive);
    waiting.clear();
  };
  return { ask, hangUp };
}

interface Asked<Answer> {
  answer?: Answer;
  error?: string;
  pending: boolean;
}

/** What came of asking `question` as it was at `key`, after so many failures in a row. */
interface Outcome<Answer> extends Omit<Asked<Answer>, "pending"> {
  key: string;
  question: string;
  failures: number;
}

/**
 * The newest answer. It asks again when the question or `version` changes, and some time after an error. It has only one
 * question out, so that dragging across a thousand frames, or polling a busy kernel, builds no queue.
 *
 * While it is `pending`, the answer may be to an earlier question. After an error it never is.
 */
export function useAnswer<Q extends Question>(ask: Ask, wanted: Q | null, version: number | string = 0): Asked<Answers[Q["type"]]> {
  const [retries, setRetries] = useState(0);
  const [last, setLast] = useState<Outcome<Answers[Q["type"]]>>({ key: "", question: "", failures: 0 });
  const sent = useRef({ ask, key: "", isOut: false });
  const question = JSON.stringify(wanted);
  const key = wanted ? JSON.stringify([wanted, version, retries]) : "";
  useEffect(() => {
    if (sent.current.ask === ask && (sent.current.isOut || sent.current.key === key)) return;
    sent.current = { ask, key, isOut: true };
    const own = sent.current;
    const settle = (outcome: (before: typeof last) => Omit<typeof last, "key" | "question">) => {
      own.isOut = false;
      setLast((before) => ({ key, question, ...outcome(before) }));
    };
    Promise.resolve(wanted ? ask(wanted) : undefined).then(
      (answer) => settle(() => ({ answer, failures: 0 })),
      (error: unknown) =>
        settle((before) => ({
          answer: before.question === question ? before.answer : undefined,
          error: wording(error),
          failures: before.failures + 1,
        })),
    );
  });
  useEffect(() => {
    const wait = Math.min(LONGEST_WAIT, PATIENCE * 2 ** (last.failures - 1));
    const timer = last.error ? setTimeout(() => setRetries((count) => count + 1), wait) : undefined;
    return () => clearTimeout(timer);
  }, [last]);
  return { answer: last.answer, error: last.error, pending: last.key !== key };
}

/** Calls `beat` at this interval, in milliseconds, while the page can be seen. */
export function useBeat(interval: number | null, beat: () => void): void {
  useEffect(() => {
    const timer = interval ? setInterval(() => document.hidden || beat(), interval) : undefined;
    return () => clearInterval(timer);
  }, [interval]);
}

export function Trouble({ of: asked }: { of: Asked<unknown> }) {
  const [late, setLate] = useState(false);
  useEffect(() => {
    setLate(false);
    const timer = asked.pending ? setTimeout(() => setLate(true), PATIENCE) : undefined;
    return () => clearTimeout(timer);
  }, [asked.pending, asked.answer]);
  const text = asked.error ?? (late && asked.pending && "Waiting for the kernel. If it has been restarted, run this cell again.");
  return text ? (
    <p class="jz-notice jz-trouble" data-tone={asked.error ? "warning" : "info"} role="status">
      {text}
    </p>
  ) : null;
}
