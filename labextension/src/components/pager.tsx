import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PageRequest, SearchMatch, TextPage } from "../protocol";
import { Field } from "./field";

/** A long text, a page at a time. */
export function Pager({ page, send, close }: { page: TextPage; send: (request: PageRequest) => void; close: () => void }) {
  const { reference, title, start, size, total, search } = page;
  const text = useRef<HTMLPreElement>(null);
  const [query, setQuery] = useState("");
  useLayoutEffect(() => {
    const opener = document.activeElement;
    text.current?.focus();
    return () => {
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, [title]);
  useLayoutEffect(() => {
    text.current?.scrollTo(0, (text.current.querySelector("mark")?.offsetTop ?? 0) - text.current.clientHeight / 2);
  }, [title, start, search?.at]);

  const find = (typed: string, backwards: boolean) => {
    const from = search?.query === typed ? search.number : backwards ? 1 : 0;
    if (typed) send({ type: "find", reference, query: typed, number: from + (backwards ? -1 : 1) });
  };
  const end = Math.min(total, start + size);
  const turn = (label: string, offset: number, possible: boolean) => (
    <button class="jz-button" disabled={!possible} onClick={() => send({ type: "read", reference, offset })}>
      {label}
    </button>
  );
  return (
    <div
      class="jz-pager"
      role="group"
      aria-label={`Result ${title}`}
      onKeyDown={(event) => {
        if (event.key === "Escape") close();
      }}
    >
      <div class="jz-toolbar">
        <span>
          {title} · {start.toLocaleString()} to {end.toLocaleString()} of {total.toLocaleString()} characters
        </span>
        <span role="status">{search && tally(search)}</span>
        <Field label="Search" hint="Search, and press Enter" value={query} change={setQuery} enter={find} />
        {turn("Previous", Math.max(0, start - size), start > 0)}
        {turn("Next", end, end < total)}
        {turn("End", -size, end < total)}
        <button class="jz-button" onClick={close}>
          Close
        </button>
      </div>
      <pre ref={text} tabIndex={0}>
        {search?.count ? <Marked text={page.text} at={search.at - start} query={search.query} /> : page.text}
      </pre>
    </div>
  );
}

function tally({ number, count, more }: SearchMatch): string {
  return count ? `Match ${number.toLocaleString()} of ${count.toLocaleString()}${more ? "+" : ""}` : "No match";
}

function Marked({ text, at, query }: { text: string; at: number; query: string }) {
  const points = Array.from(text);
  const end = at + Array.from(query).length;
  return (
    <>
      {points.slice(0, at).join("")}
      <mark>{points.slice(at, end).join("")}</mark>
      {points.slice(end).join("")}
    </>
  );
}
