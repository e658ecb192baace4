// Writing and sending a reply. The draft is kept in this browser until the line has taken it.

import { stopNotice, tell } from "../base.js";
import { draftName } from "./drafts.js";
import { Keyboard } from "./keyboard.js";
import { ask, newKey } from "./live.js";

const CLAIM_EVERY_MS = 60000;

export class Composer {
  #draft = null;
  #claimedAt = 0;
  #sending = false;
  #stop = null;
  #next = ""; // typed while a reply is on its way, when the box is locked

  constructor(thread) {
    this.thread = thread;
    this.form = thread.root.querySelector(".composer");
    this.keyboard = new Keyboard(this.form, () => ({ conversation: thread.id }));
    this.box = this.keyboard.box;
    this.offers = this.form.querySelector(":scope > .suggestions");
    this.finder = this.form.querySelector(".finder");
    this.storedAs = draftName(thread.root.dataset.moderator, thread.id);

    this.#draft = JSON.parse(localStorage.getItem(this.storedAs));
    const early = this.box.value; // typed while the page's scripts were on their way
    if (this.#draft && early !== this.#draft.text) this.keyboard.set(this.#draft.text + early);
    if (early) this.#typed();
    this.box.addEventListener("input", () => this.#typed());
    this.box.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (this.#sending && [...key].length === 1 && !ctrlKey && !metaKey) this.#next += key;
    });
    this.form.addEventListener("hinted", () => this.#offerPlainQuotes());
    this.form.addEventListener("click", (event) => this.#clicked(event.target.closest("button")));
    this.form.addEventListener("submit", (event) => (event.preventDefault(), this.#send()));
    this.finder.addEventListener("input", () => this.#lookUp());
    this.finder.addEventListener("keydown", (event) => this.#pressedInFinder(event));
  }

  async suggest() {
    const asked = (this.askedFor = this.thread.timeline.dataset.advice);
    const html = await ask(`/inbox/${this.thread.id}/suggestions`).catch(() => null);
    if (asked !== this.askedFor) return;
    if (html === null) this.askedFor = null;
    else if (html !== this.suggested) this.offers.innerHTML = this.suggested = html;
  }

  #typed() {
    this.#passStop();
    // `seen` stays as it was when the draft began, so the server stops a reply that the thread has overtaken.
    this.#draft = this.box.value ? (this.#draft ?? { key: newKey(), seen: this.thread.seen }) : null;
    this.#keep();
    if (this.box.value && Date.now() - this.#claimedAt > CLAIM_EVERY_MS) {
      this.#claimedAt = Date.now();
      this.claiming = ask(`/inbox/${this.thread.id}/actions`, { action: "claim" }).catch(() => {});
      this.claiming.then(this.thread.refresh);
    }
  }

  #keep() {
    if (!this.#draft) return localStorage.removeItem(this.storedAs);
    Object.assign(this.#draft, { text: this.box.value, at: Date.now() });
    localStorage.setItem(this.storedAs, JSON.stringify(this.#draft));
  }

  async #send() {
    if (this.#sending || !this.box.value.trim()) return;
    const { key, seen, text, taken = "" } = this.#draft;
    const shown = [...this.offers.querySelectorAll(".suggestion")].map((offer) => ["shown", offer.value]);
    const fields = [...Object.entries({ key, seen, text, taken, late: this.thread.late }), ...shown];
    this.#busy(true);
    this.#stop?.notice.remove();
    this.#stop = null;
    try {
      await this.claiming; // or it could land after the reply, which lets the claim go
      await ask(this.form.action, fields);
      [this.#draft, this.#claimedAt] = [null, 0];
      this.keyboard.set("");
      this.#keep();
      this.#report("");
      this.thread.log.toEnd();
      await this.thread.refresh();
    } catch (error) {
      this.#report(error.status ? error.message : "There is no connection. Your reply is kept: press Send to try again. It will go only once.");
      if (error.status === 409) await this.#catchUp(error.message);
    } finally {
      this.#busy(false);
      this.#addNext();
    }
  }

  /** These letters were typed before any stop was shown, so they do not get past it. */
  #addNext() {
    if (!this.#next) return;
    this.keyboard.set(this.box.value ? `${this.box.value} ${this.#next}` : this.#next);
    this.#next = "";
    this.#draft ? this.#keep() : this.#typed();
  }

  /** Send meets the same stop again, until the moderator changes the reply or says that they have read the news. */
  async #catchUp(reason) {
    this.thread.log.toEnd();
    await this.thread.refresh();
    if (this.thread.seen === this.#draft.seen) return;
    const notice = stopNotice(reason, [], "I have read it: send my reply", () => (this.#passStop(), this.#send()));
    this.#stop = { notice, seen: this.thread.seen };
    this.#report("");
    this.form.querySelector(".problem").after(notice);
  }

  #passStop() {
    if (!this.#stop) return;
    if (this.#draft) this.#draft.seen = this.#stop.seen;
    this.#stop.notice.remove();
    this.#stop = null;
    this.#keep();
  }

  #busy(sending) {
    this.#sending = this.box.readOnly = sending;
    this.form.elements.send.ariaDisabled = sending;
  }

  #report(problem) {
    Object.assign(this.form.querySelector(".problem"), { textContent: problem, hidden: !problem });
  }

  #clicked(button) {
    if (button?.matches(".suggestion")) this.#take(button);
    else if (button?.name === "find") this.#showFinder(this.finder.hidden);
    else if (button?.name === "marks") this.#addToneMarks();
    else if (button?.name === "cheaper") this.#usePlainQuotes();
  }

  /** A suggestion replaces another that is untouched, and never what the moderator has typed. */
  #take(offer) {
    if (this.#sending) return;
    const text = offer.querySelector(".said").textContent;
    const draft = this.box.value;
    this.#showFinder(false);
    if (!draft.trim() || draft === this.#draft?.offered) this.keyboard.write(text);
    else this.keyboard.write(/\s$/.test(draft) ? text : ` ${text}`, draft.length);
    if (this.#draft) Object.assign(this.#draft, { taken: offer.value, offered: text });
    this.#keep();
  }

  #showFinder(shown) {
    [this.finder.hidden, this.offers.hidden] = [!shown, shown];
    (shown ? this.finder.querySelector("input") : this.box).focus();
    if (shown) this.#lookUp();
  }

  #lookUp() {
    const words = () => this.finder.querySelector("input").value;
    const text = words();
    this.lookingUp = ask(`/inbox/${this.thread.id}/saved-replies?${new URLSearchParams({ text })}`).then(
      (html) => text === words() && (this.finder.querySelector(".suggestions").innerHTML = html),
      (error) => this.#report(error.message),
    );
  }

  async #pressedInFinder(event) {
    if (event.key === "Escape") {
      event.preventDefault();
      this.#showFinder(false);
    } else if (event.key === "Enter" && event.target.matches("input")) {
      event.preventDefault();
      await this.lookingUp;
      this.finder.querySelector(".suggestion")?.click();
    }
  }

  async #addToneMarks() {
    const text = this.box.value;
    try {
      const restored = await ask("/inbox/tone-marks", { text });
      if (text && text === this.box.value) this.keyboard.write(restored.text);
    } catch (error) {
      this.#report(error.message);
    }
  }

  async #usePlainQuotes() {
    await this.keyboard.update();
    if (this.keyboard.current && this.keyboard.hints.cheaper) this.keyboard.write(this.keyboard.hints.cheaper);
    else tell("Plain quotes would not save an SMS here.");
  }

  #offerPlainQuotes() {
    const bySms = !this.form.querySelector(".cost").hidden;
    this.form.querySelector(".cheaper").hidden = !(bySms && this.box.value && this.keyboard.hints.cheaper);
  }
}
