// The list of codes: a key for each of the first, and a box that finds or adds the others.

import { make } from "../base.js";

const KEYS = [..."123456789abcdefghijklmnopqrstuvwxyz"];
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim().replace(/\s+/g, " ");

export class CodeList {
  codes = [];
  #keys = new Map(); // a code keeps its key while the page is open, whatever colleagues merge or remove
  #chosen = [];
  #counts = {};
  #place = 0;

  constructor(list, box, { choose, add, leave }) {
    Object.assign(this, { list, box, choose, add, leave });
    box.addEventListener("input", () => ((this.#place = 0), this.#draw()));
    box.addEventListener("keydown", (event) => this.#keyInBox(event));
  }

  set(codes, counts = this.#counts) {
    [this.codes, this.#counts] = [codes, counts];
    for (const code of codes) if (!this.#keys.has(code)) this.#keys.set(code, KEYS[this.#keys.size]);
    this.#draw();
  }

  mark(chosen) {
    this.#chosen = chosen;
    for (const button of this.list.children) if (button.value) button.ariaPressed = chosen.includes(button.value);
  }

  withKey = (key) => this.codes.find((code) => this.#keys.get(code) === key.toLowerCase());

  /** The whole name first, then names that begin with it, then the rest. */
  #found(sought) {
    const rank = (code) => (plain(code) === sought ? 0 : plain(code).startsWith(sought) ? 1 : 2);
    const found = this.codes.filter((code) => sought.split(" ").every((word) => plain(code).includes(word)));
    return sought ? found.sort((a, b) => rank(a) - rank(b)) : found;
  }

  #draw() {
    const name = this.box.value.trim();
    const found = this.#found(plain(name));
    const buttons = found.map((code) => this.#button(code));
    if (name && !found.some((code) => plain(code) === plain(name))) {
      buttons.push(make("button", { textContent: `Add “${name}” as a new code`, onclick: () => this.#use(() => this.add(name)) }));
    }
    // Enter alone never adds a code, or every slip of the finger would make one.
    this.#place = name && !found.length ? -1 : this.#place;
    this.list.replaceChildren(...buttons);
    if (name && !found.length) buttons[0].append(make("kbd", { textContent: "↓ Enter" }));
    this.#pick(name ? this.#place : -1);
    this.mark(this.#chosen);
  }

  #button(code) {
    const button = make("button", { value: code, onclick: () => this.#use(() => this.choose(code)) });
    const key = this.#keys.get(code);
    const count = Object.hasOwn(this.#counts, code) ? this.#counts[code].toLocaleString("en") : "";
    if (key) button.append(make("kbd", { textContent: key, ariaHidden: true }));
    button.append(code, make("small", { textContent: count, ariaHidden: true }));
    return button;
  }

  #pick(place) {
    this.#place = place;
    [...this.list.children].forEach((button, n) => button.classList.toggle("picked", n === place));
    this.list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  #use(action) {
    if (this.box.value || document.activeElement === this.box) {
      this.box.value = "";
      this.#draw();
      this.leave();
    }
    action();
  }

  #keyInBox(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    event.stopPropagation();
    if (step) this.#pick(Math.max(0, Math.min(this.#place + step, this.list.children.length - 1)));
    else if (event.key === "Escape") this.#use(() => {});
    else this.list.children[this.#place]?.click();
  }
}
