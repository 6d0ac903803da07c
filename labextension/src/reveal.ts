/** Bringing a question into view, without pulling the page from under someone who is typing or scrolling. */

const REST = 1500; // milliseconds without a key, a click or a turn of the wheel

let lastActive = -REST;
for (const event of ["keydown", "pointerdown", "wheel"]) {
  document.addEventListener(event, () => (lastActive = performance.now()), { capture: true, passive: true });
}

/** Calls `act` once. Returns what calls that off. */
export function whenUserRests(act: () => unknown): () => void {
  let timer: ReturnType<typeof setTimeout>;
  const look = () => {
    const left = lastActive + REST - performance.now();
    if (left > 0) timer = setTimeout(look, left);
    else act();
  };
  look();
  return () => clearTimeout(timer);
}

/** Scrolls to a question of the panel, with the box to answer it in. Returns whether that moved it. */
export function reveal(question: Element | null): boolean {
  const controls = question?.closest(".jz-panel .jz-controls");
  if (!controls || controls.querySelector(":is(button, input):hover")) return false;
  const before = controls.getBoundingClientRect().top;
  controls.scrollIntoView({ block: "nearest" });
  return controls.getBoundingClientRect().top !== before;
}
