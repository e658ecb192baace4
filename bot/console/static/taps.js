// One tap, one action. After a tap or key that acts, the same tap or key does nothing until the result has been in view.

import { make, pause, underWay } from "./base.js";

const SEEN_MS = 500;
const STOP_SEEN_MS = 1500;
const LONGEST_REDRAW_MS = 3000;
const STORED_AS = "held tap";

// It lies under the finger, since by the second tap another button may be there.
const shield = make("div", { className: "shield" });
let latest = {}; // the last tap's place, or the last key
let held = null;

async function hold(gesture, within) {
  const mine = (held = { ...gesture, seenMs: SEEN_MS });
  Object.assign(shield.style, { left: `${gesture.x}px`, top: `${gesture.y}px` });
  shield.hidden = gesture.x === undefined;
  (within?.closest("dialog") ?? document.body).append(shield);
  const acting = () => [...underWay].filter((work) => work.acts);
  await pause(0);
  while (acting().length) {
    const results = await Promise.allSettled(acting());
    if (results.some(({ reason }) => reason?.status === 409)) mine.seenMs = STOP_SEEN_MS;
    await pause(0);
  }
  await Promise.race([Promise.allSettled(underWay), pause(LONGEST_REDRAW_MS)]);
  await new Promise(requestAnimationFrame);
  do {
    mine.repeated = false;
    await pause(mine.seenMs);
  } while (mine.repeated);
  if (held === mine) release();
}

function release() {
  held = null;
  shield.remove();
}

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
  if (held) held.repeated = true;
}

const before = (type, listener) => addEventListener(type, listener, { capture: true });

before("mousedown", (event) => event.target === shield && swallow(event));
before("click", (event) => {
  if (event.target === shield) return swallow(event);
  if (event.detail) latest = { x: event.clientX, y: event.clientY };
  if (event.target.closest("button[data-post]")) hold(latest, event.target);
});
before("keydown", (event) => {
  if (["Control", "Meta", "Alt", "Shift"].includes(event.key)) return;
  const typing = event.key !== "Enter" && event.target.matches("textarea, input");
  if (held?.key === event.key && !typing) return swallow(event);
  if (held?.key) release();
  latest = { key: event.key };
});
before("input", () => held?.key && release());
before("submit", ({ target }) => target.getAttribute("method") === "post" && hold(latest, target));

addEventListener("pagehide", () => held && sessionStorage.setItem(STORED_AS, JSON.stringify(held)));
if (sessionStorage.getItem(STORED_AS)) hold(JSON.parse(sessionStorage.getItem(STORED_AS)));
sessionStorage.removeItem(STORED_AS);

// A menu that saves itself waits while keys pass through its choices: for Enter, or for the focus to move on.
let passing = false;
let passed = null;

function settle(keep) {
  const { menu, from } = passed;
  passed = null;
  if (!keep) menu.value = from;
  else if (menu.value !== from) menu.dispatchEvent(new Event("change", { bubbles: true }));
}

for (const type of ["keydown", "keypress"]) {
  before(type, (event) => {
    if (!event.target.matches("select[data-post]")) return;
    if (event.key === "Enter" && passed) event.preventDefault();
    passing = !["Enter", "Escape", "Tab"].includes(event.key) && { menu: event.target, from: event.target.value };
    if (!passing && passed) settle(event.key !== "Escape");
    setTimeout(() => (passing = false));
  });
}
before("change", (event) => {
  if (event.target !== passing.menu) return (passed = null);
  passed ??= passing;
  event.stopImmediatePropagation();
});
before("focusout", ({ target }) => {
  passing = false;
  if (passed?.menu === target) settle(true);
});
