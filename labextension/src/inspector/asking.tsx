/** Questions to the kernel, as promises and as a hook. */

import type { AnyModel } from "@anywidget/types";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Answers, InspectorReply, Question, Ticket } from "../protocol";

const BEAT = 1000; // milliseconds between looks at a live run
const PATIENCE = 2000;

export type Ask = (question: Question) => Promise<unknown>;

/** All views of a widget hear all its replies, so each question carries a ticket. */
export function connect(model: AnyModel): { ask: Ask; hangUp: () => void } {
  const waiting = new Map<string, (reply: InspectorReply) => void>();
  const receive = (reply: InspectorReply) => {
    waiting.get(reply.ticket)?.(reply);
    waiting.delete(reply.ticket);
  };
  model.on("msg:custom", receive);
  const ask: Ask = (question) =>
    new Promise((resolve, reject) => {
      const ticket = Math.random().toString(36);
      waiting.set(ticket, ({ answer, error }) => (error ? reject(new Error(error)) : resolve(answer)));
      model.send({ ...question, ticket } satisfies Question & Ticket);
    });
  return { ask, hangUp: () => model.off("msg:custom", receive) };
}

interface Asked<Answer> {
  answer?: Answer;
  error?: string;
  pending: boolean;
}

/**
 * The newest answer. It asks again when the question or `version` changes, but has only one question out, so that
 * dragging across a thousand frames, or polling a busy kernel, builds no queue.
 */
export function useAnswer<Q extends Question>(ask: Ask, question: Q | null, version = 0): Asked<Answers[Q["type"]]> {
  type Answer = Answers[Q["type"]];
  const key = question ? JSON.stringify([question, version]) : "";
  const [last, setLast] = useState<{ key: string; answer?: Answer; error?: string }>({ key: "" });
  const busy = useRef(false);
  useEffect(() => {
    if (busy.current || last.key === key) return;
    if (!question) {
      setLast({ key });
      return;
    }
    busy.current = true;
    const settle = (news: { answer?: Answer; error?: string }) => {
      busy.current = false;
      setLast({ key, ...news });
    };
    ask(question).then(
      (answer) => settle({ answer: answer as Answer }),
      (error: unknown) => settle({ answer: last.answer, error: error instanceof Error ? error.message : String(error) }),
    );
  });
  return { ...last, pending: last.key !== key };
}

export function useBeat(going: boolean, beat: () => void): void {
  useEffect(() => {
    const timer = going ? setInterval(() => document.hidden || beat(), BEAT) : undefined;
    return () => clearInterval(timer);
  }, [going]);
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
