// One open conversation: keeps it up to date, and carries out its buttons.

import { tell } from "../base.js";
import { Composer } from "./composer.js";
import { Watcher, ask, followEnd } from "./live.js";
import { report } from "./undo.js";

const MEDIA_TAGS = { image: "img", audio: "audio", video: "video" };
const unsavedNotes = new Map(); // by conversation, for as long as the page is open

export const threadUrl = (id, at) => `/inbox/${id}/thread?at=${at ?? ""}`;

export class Thread {
  /** `changed` is called after anything that the list may show. */
  constructor(root, changed) {
    this.root = root;
    this.id = root.dataset.id;
    this.timeline = root.querySelector("#timeline");
    this.watcher = new Watcher(root, threadUrl(this.id, root.dataset.at));
    this.refresh = () => (changed(), this.watcher.refresh());
    this.log = followEnd(root, this.timeline);
    this.composer = new Composer(this);

    root.addEventListener("patched", () => this.#fillIn());
    root.addEventListener("heard", ({ detail: error }) => error || this.#suggest());
    root.addEventListener("click", ({ target }) => this.#clicked(target.closest("button")));
    root.addEventListener("change", ({ target }) => target.dataset.post && this.#use(target));
    this.#keepNote(root.querySelector("#details textarea"));
    root.addEventListener("submit", (event) => event.target.dataset.fields && this.#submit(event));
    root.querySelector("#details").addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.showDetails(false);
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
    });
    this.#fillIn();
    const sought = document.getElementById(`message-${root.dataset.at}`);
    sought?.classList.add("sought");
    if (sought) this.log.show(sought);
  }

  get seen() {
    return this.timeline.dataset.seen;
  }

  get late() {
    return this.root.querySelector("[name=late]")?.checked ?? false;
  }

  showDetails(shown) {
    this.root.classList.toggle("with-details", shown);
    this.root.querySelector(shown ? "#details button" : "#show-details").focus();
  }

  #keepNote(box) {
    box.value ||= unsavedNotes.get(this.id) ?? "";
    box.addEventListener("input", () => unsavedNotes.set(this.id, box.value));
    box.form.addEventListener("reset", () => unsavedNotes.delete(this.id));
  }

  #fillIn() {
    this.#suggest();
    this.#explain();
  }

  #suggest() {
    if (this.composer.askedFor !== this.timeline.dataset.advice) this.composer.suggest();
  }

  async #explain() {
    const blanks = [...this.root.querySelectorAll(".reasons:not(.asked)")];
    if (!blanks.length) return;
    for (const blank of blanks) blank.classList.add("asked");
    const ids = [...new Set(blanks.map((blank) => blank.dataset.message))].map((id) => ["id", id]);
    const reasons = await ask(`/inbox/reasons?${new URLSearchParams(ids)}`).catch(() => ({}));
    for (const blank of blanks) {
      const tokens = reasons[blank.dataset.message]?.[blank.dataset.question] ?? [];
      const words = tokens.filter((token) => !/^[.,]$/.test(token));
      blank.textContent = words.length ? `from ${words.slice(0, 3).map((word) => `“${word}”`).join(" ")}` : "";
    }
    this.log.follow();
  }

  #clicked(button) {
    if (!button) return;
    if (button.dataset.post) this.#use(button);
    else if (button.dataset.media) this.#showMedia(button);
    else if ("togglesDetails" in button.dataset) this.showDetails(!this.root.matches(".with-details"));
  }

  #use(control) {
    const { confirm: question, post, fields } = control.dataset;
    if (!question || confirm(question)) this.#post(post, fields, { [control.name]: control.value });
  }

  async #submit(event) {
    const form = event.target;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = true;
    if (await this.#post(form.action, form.dataset.fields, Object.fromEntries(new FormData(form)))) form.reset();
    form.ariaBusy = null;
  }

  async #post(url, fixed, given) {
    const fields = [...new URLSearchParams(fixed), ...Object.entries({ seen: this.seen, late: this.late, ...given })];
    const done = await ask(url, fields).catch((error) => tell(error.message));
    if (done?.said) report(done, url, this.refresh);
    await this.refresh();
    return done;
  }

  /** Nothing is fetched from the provider until a moderator asks. */
  #showMedia(button) {
    const { media: src, kind } = button.dataset;
    const properties = { src, controls: true, alt: "The picture that they sent" };
    const media = Object.assign(document.createElement(MEDIA_TAGS[kind]), properties);
    media.addEventListener("error", async () => {
      const link = { href: src, className: "button compact", textContent: "It cannot be shown here. Save it" };
      const instead = await ask(src).then(
        () => Object.assign(document.createElement("a"), link),
        (error) => (tell(error.message), button),
      );
      media.replaceWith(instead);
    });
    button.replaceWith(media);
  }
}
