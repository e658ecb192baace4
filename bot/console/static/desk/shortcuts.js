// Tells a shortcut from typing. A key that may be part of a word goes into a text box, and runs nothing.

const HOLD_MS = 350;
const TEXT_BOX = "textarea, input:not([type=checkbox], [type=date])";

export class Shortcuts {
  #box = null; // the one last written in, until Escape or a click leaves it
  #early = null; // what was typed before the thread was drawn
  #held = null;
  #stepping = false; // by J and K, which then go on working while a thread loads

  /** `step` moves to the next or the previous conversation, and `use` works a control. */
  constructor(pane, step, use) {
    Object.assign(this, { pane, step, use });
    this.singleKeys = document.querySelector("#single-keys");
    this.singleKeys.checked = !localStorage.getItem("no single keys");
    this.singleKeys.addEventListener("change", ({ target }) => localStorage.setItem("no single keys", target.checked ? "" : "yes"));
    pane.addEventListener("focusin", ({ target }) => target.matches(TEXT_BOX) && (this.#box = target));
    document.addEventListener("pointerdown", ({ target }) => {
      this.#runHeld();
      this.#stepping = false;
      if (!target.closest("#pane form") && target !== this.#box) this.#box = null;
    });
    document.addEventListener("keydown", (event) => event.key === "Escape" && !event.target.matches(TEXT_BOX) && (this.#box = null), true);
    document.addEventListener("keydown", (event) => this.#pressed(event));
  }

  /** The next key is judged afresh. */
  forgetBox() {
    this.#box = null;
  }

  /** What was typed while the thread was loading, or null if nothing was. */
  takeEarly() {
    const early = this.#early;
    this.#early = null;
    return early;
  }

  /** Adds to the end of the reply. It works when the box is hidden, too. */
  write(text) {
    const box = (this.#box = this.pane.querySelector(".composer textarea"));
    box.focus();
    box.setRangeText(text, box.value.length, box.value.length, "end");
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #pressed(event) {
    const { key, target } = event;
    const command = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (event.defaultPrevented || command || document.querySelector("dialog[open]")) return;
    if (event.altKey && !event.ctrlKey) return this.#run(event, this.pane.querySelector(`[data-alt="${CSS.escape(event.code)}"]`));
    if (this.pane.inert) return this.#pressedEarly(event);
    if (target.matches(TEXT_BOX) || (target.matches("select, [type=date]") && !this.#box?.value)) return key === "Escape" && this.#leaveBox();
    if (!isCharacter(key) || target.matches("[type=date]")) return;
    if (key === " " && !this.#held && (!this.#box?.value || target.matches("input"))) return;
    if (this.#box) return this.#goOnWriting(event);
    if (this.#held && event.repeat) return;
    if (this.#held) return this.#type(event, this.#dropHeld().key + key);

    const name = event.shiftKey && /\p{L}/u.test(key) ? "" : key.toLowerCase();
    const control = this.singleKeys.checked && document.querySelector(`[data-key="${CSS.escape(name)}"]:not([hidden] *)`);
    if (this.singleKeys.checked && isStep(name)) this.#step(name);
    else if (!control) this.#type(event, key);
    else if (control.matches("button:is([data-post], #undo)")) this.#hold(event, control);
    else this.#run(event, control);
  }

  #pressedEarly(event) {
    const { key } = event;
    if (this.#early === null && this.#stepping && isStep(key)) return this.#step(key);
    if (this.#early === null && key === "r" && this.singleKeys.checked) this.#early = "";
    else if (isCharacter(key)) this.#early = (this.#early ?? "") + key;
    else if (key === "Backspace" && this.#early) this.#early = this.#early.replace(/.$/u, "");
    else if (key !== "Enter") return;
    event.preventDefault();
  }

  #step(key) {
    this.#stepping = true;
    this.step(key === "j" ? 1 : -1);
  }

  #leaveBox() {
    this.#box = null;
    this.pane.querySelector("#thread-title")?.focus();
  }

  /** Tab has left the box, or the box has gone. Once it has the focus again, the key lands in it. */
  #goOnWriting(event) {
    this.#box.focus();
    if (document.activeElement !== this.#box) this.#type(event, event.key);
  }

  #type(event, text) {
    if (!this.pane.firstElementChild) return;
    event.preventDefault();
    this.write(text);
  }

  /** A key that changes something waits a moment: if another follows, they began a word. */
  #hold(event, control) {
    event.preventDefault();
    if (!event.repeat) this.#held = { key: event.key, control, timer: setTimeout(() => this.#runHeld(), HOLD_MS) };
  }

  #dropHeld() {
    const held = this.#held;
    clearTimeout(held?.timer);
    this.#held = null;
    return held;
  }

  #runHeld() {
    const control = this.#dropHeld()?.control;
    if (control?.isConnected && !this.pane.inert) this.use(control);
  }

  #run(event, control) {
    if (!control || event.repeat || control.closest("[inert]")) return;
    event.preventDefault();
    this.use(control);
  }
}

const isCharacter = (key) => [...key].length === 1;
const isStep = (key) => key === "j" || key === "k";
