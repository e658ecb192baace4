// The predictive keyboard of the composer and the practice phone: next words, grey text and the SMS count.

import { ask } from "./live.js";

const NO_HINTS = { words: [], continuation: "", cost: null, cheaper: null };
const touch = matchMedia("(pointer: coarse)");

export class Keyboard {
  hints = NO_HINTS;
  #hinted = null; // the request that the hints answer
  #marked = 0;
  #dismissed = false;
  #asking = null;
  #places = []; // where words that have been taken are still to go
  #filling = Promise.resolve();

  /** `about` gives the fields that say whose words to offer. */
  constructor(form, about) {
    this.form = form;
    this.about = about;
    this.box = form.querySelector("textarea");
    this.bar = form.querySelector(".words");
    this.box.addEventListener("input", () => ((this.#dismissed = false), this.update()));
    this.box.addEventListener("keydown", (event) => this.#pressed(event));
    form.addEventListener("submit", (event) => this.#holdBack(event));
    this.box.addEventListener("focus", () => this.update());
    for (const kind of ["blur", "keyup", "click"]) this.box.addEventListener(kind, () => this.#draw());
    // Tapping a word must not take the focus, or a phone would put its own keyboard away.
    this.bar.addEventListener("mousedown", (event) => event.preventDefault());
    this.bar.addEventListener("click", ({ target }) => target.matches("button") && this.#take(target.value));
  }

  /** Replaces the text, or a part of it, in a way that Ctrl+Z can undo. */
  write(text, start = 0, end = this.box.value.length) {
    this.box.focus();
    this.box.setSelectionRange(start, end);
    document.execCommand("insertText", false, text);
  }

  set(text) {
    this.box.value = text;
    this.update();
  }

  /** One request at a time, always for the latest text. */
  update() {
    this.#draw();
    this.#asking ??= this.#ask().finally(() => (this.#asking = null));
    return this.#asking;
  }

  async #ask() {
    while (!this.current && (this.box.value || document.activeElement === this.box)) {
      const request = this.#request;
      this.hints = await ask("/inbox/hints", request).catch(() => NO_HINTS);
      [this.#hinted, this.#marked] = [request, 0];
      this.#draw();
    }
  }

  get #request() {
    return new URLSearchParams({ text: this.box.value, ...this.about() }).toString();
  }

  get current() {
    return this.#hinted === this.#request;
  }

  get #offering() {
    const { selectionStart, value } = this.box;
    return document.activeElement === this.box && selectionStart === value.length && !this.#dismissed;
  }

  #draw() {
    const { words, continuation, cost } = this.hints;
    const text = this.box.value;
    const find = (part) => this.form.querySelector(part);
    find(".typed").textContent = text;
    find(".continuation").textContent = this.#offering && this.current && text ? continuation : "";
    find(".cost").textContent = text && cost ? `${cost.parts} SMS · ${cost.encoding} · ${cost.left}\u00a0left` : "";
    find(".cost").classList.toggle("dear", cost?.parts > 1);

    const offered = this.#offering ? words : [];
    const marked = text ? this.#marked : -1;
    const drawn = JSON.stringify([offered, marked]);
    if (drawn !== this.bar.dataset.drawn) {
      this.bar.dataset.drawn = drawn;
      this.bar.replaceChildren(...offered.map((word, place) => wordButton(word, place === marked)));
      find(".word-offered").textContent = offered[marked] ? `Tab for ${offered[marked]}` : "";
    }
    this.form.dispatchEvent(new Event("hinted"));
  }

  #pressed(event) {
    const { key, shiftKey, ctrlKey, metaKey, altKey, isComposing } = event;
    if (isComposing) return;
    const plain = !(shiftKey || ctrlKey || metaKey || altKey);
    // An empty box never keeps Tab, and Escape gives it back, so the keyboard is never trapped.
    const offering = plain && this.#offering && this.box.value;
    const hasWords = offering && (!this.current || this.#places.length > 0 || this.hints.words.length > 0);
    if (key === "Enter" && (ctrlKey || metaKey || (plain && !touch.matches))) this.form.requestSubmit();
    else if (key === "Tab" && hasWords) this.#take();
    else if (key === "ArrowDown" && hasWords) this.#marked = (this.#marked + 1) % this.hints.words.length || 0;
    else if (key === "Escape" && hasWords) this.#dismissed = true;
    else if (key === "ArrowRight" && offering && this.current && this.hints.continuation) {
      this.write(this.hints.continuation, this.box.value.length);
    } else return;
    event.preventDefault();
    this.#draw();
  }

  /** Ends the text with this word, or with the marked one. On a slow link, its place is kept while typing goes on. */
  #take(word) {
    const place = { text: this.box.value };
    if (this.current && !this.#places.length) return this.#fill(place, this.hints, word ?? this.hints.words[this.#marked]);
    this.#places.push(place);
    this.#filling = this.#filling.then(async () => {
      const hints = await ask("/inbox/hints", { text: place.text, ...this.about() }).catch(() => NO_HINTS);
      this.#places.shift();
      this.#fill(place, hints, word ?? hints.words[0]);
    });
  }

  #fill({ text }, { unfinished }, word) {
    const { value, selectionStart, selectionEnd } = this.box;
    if (!value.startsWith(text) || !this.box.isConnected) return;
    const start = text.length - (word ? unfinished.length : 0);
    const gap = (!word || !unfinished) && /[^\s("“]$/.test(text) ? " " : "";
    const taken = word ? `${gap}${word} ` : gap;
    const moved = (at) => (at < text.length ? at : at + start + taken.length - text.length);
    for (const later of this.#places) later.text = text.slice(0, start) + taken + later.text.slice(text.length);
    if (taken) this.write(taken, start, text.length);
    this.box.setSelectionRange(moved(selectionStart), moved(selectionEnd));
  }

  /** A reply does not go with half a word. */
  #holdBack(submission) {
    if (!this.#places.length) return;
    submission.preventDefault();
    submission.stopImmediatePropagation();
    this.#filling.then(() => this.box.isConnected && this.form.requestSubmit());
  }
}

function wordButton(word, marked) {
  const properties = { type: "button", tabIndex: -1, value: word, textContent: word };
  return Object.assign(document.createElement("button"), properties, { className: marked ? "marked" : "" });
}
