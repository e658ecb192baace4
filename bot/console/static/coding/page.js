// The coding page: a list of messages, one of which has the cursor. `benchmarks/quality/coding.py` counts these keys.

import { call, make, pause, tell } from "../base.js";
import { CodeList } from "./codes.js";
import { fetchGlosses, isGlossed, toggleGlosses } from "./glosses.js";
import { allSaved, save } from "./saves.js";

const POLL_MS = 400;
const UNSEEN_MS = 300; // a list that has only just appeared cannot have been read
const MOST_SKIPPED = 2000;
const ABOUT = {
  next: "The messages most worth coding come first. A dashed code is the model's suggestion.",
  like: "The most alike come first, with the same codes. Skip or correct those that do not fit. Esc goes back.",
  sample: "No suggestions are shown here. Only these messages measure the model, and how well coders agree.",
  coded: "Newest first. To change a message, choose its codes and confirm.",
  differences: "You and a colleague coded these differently. Talk about them, and confirm the codes that you agree on.",
};
const NOTHING_LEFT = {
  next: "Nothing is left here, apart from what you skipped or a colleague has open. The random sample has its own tab.",
  sample: "Nothing is left of the sample, apart from what you skipped or a colleague has open.",
  coded: "There are no more coded messages.",
  differences: "There are no differences left to settle.",
};

const part = (id) => document.getElementById(id);
const { path, episode, most } = part("coding").dataset;
const several = "several" in part("coding").dataset;
const number = (count) => count.toLocaleString("en");
const leave = () => part("cards").focus({ preventScroll: true });
const codeList = new CodeList(part("codes"), part("find"), { choose, add, leave });

/** `like` is the card that the list resembles, and `below` is where a list of coded messages ended. */
let screen = { view: "next", cards: [], cursor: 0 };
let skipped = [];
let loading = null; // a token of the latest load, until it is drawn
let shownAt = 0;
let progress = null;
const undoable = [];

const current = () => (loading ? undefined : screen.cards[screen.cursor]);
const isOpen = (card) => !card.state;
const isUnseen = () => performance.now() - shownAt < UNSEEN_MS;

// Drawing

function badge(text, kind = "") {
  return make("span", { className: `badge ${kind}`, textContent: text });
}

function row(card, place) {
  const words = make("div");
  words.append(make("p", { className: "said", textContent: card.text }));
  if (isGlossed(card) && card.english) words.append(make("p", { className: "english said", textContent: card.english }));
  const note = card.problem ?? card.note;
  if (note) words.append(make("p", { className: card.problem ? "note problem" : "note", textContent: note }));
  const chosen = make("div", { className: "chosen" });
  const kind = (code) => (isOpen(card) && card.suggested.includes(code) ? "positive suggested" : "positive");
  if (card.state === "skipped") chosen.append(badge("Skipped"));
  else chosen.append(...card.chosen.map((code) => badge(code, kind(code))));
  if (card.state === "done") chosen.append(badge(card.chosen.length ? "✓" : "No code ✓"));
  if (card.copies > 1) chosen.append(badge(`${number(card.copies)} copies`));
  const item = make("li", { className: card.state ?? "", ariaCurrent: place === screen.cursor, onclick: () => moveTo(place) });
  item.append(words, chosen);
  return item;
}

function draw() {
  part("cards").replaceChildren(...screen.cards.map(row));
  part("cards").ariaBusy = Boolean(loading);
  part("about").textContent = ABOUT[screen.like ? "like" : screen.view];
  part("confirm-all").hidden = !screen.cards.length;
  part("filters").hidden = !["next", "coded"].includes(screen.view);
  part("with-code").hidden = screen.view !== "coded";
  document.querySelector("[data-action=like]").disabled = screen.view === "sample";
  for (const tab of document.querySelectorAll("[data-view]")) tab.ariaCurrent = tab.dataset.view === screen.view ? "page" : null;
  codeList.mark(screen.cards[screen.cursor]?.chosen ?? []);
}

function drawProgress() {
  const { done = 0, of = 1, words = () => "" } = progress ?? {};
  Object.assign(part("progress"), { max: of || 1, value: done });
  part("counts").textContent = words(number(Math.max(0, Math.min(done, of))), number(of));
}

function noteProgress({ progress: all, sample }) {
  const latest = all?.messages >= most ? "the latest " : "";
  if (all) progress = { done: all.coded, of: all.messages, words: (done, of) => `${done} of ${latest}${of} messages are coded.` };
  else progress = sample && { done: sample.size - sample.left, of: sample.size, words: (done, of) => `${done} of ${of} random messages are done.` };
  drawProgress();
}

function moveTo(place) {
  if (!screen.cards[place] || getSelection().toString()) return;
  screen.cursor = place;
  draw();
  part("cards").children[place].scrollIntoView({ block: "nearest" });
}

function say(text, { canLookAgain = false } = {}) {
  part("state").textContent = text;
  part("again").hidden = !canLookAgain;
}

const showGlosses = () => fetchGlosses(path, screen.cards).then(draw, (error) => tell(error.message));

// Loading

async function load({ view = screen.view, like, below } = {}) {
  const token = (loading = {});
  draw();
  await allSaved();
  const filters = { words: part("words").value, code: part("with-code").value };
  const fields = Object.entries({ episode, view, like: like?.id ?? "", below: below ?? "", ...filters });
  fields.push(...skipped.slice(-MOST_SKIPPED).map((id) => ["skipped", id]));
  try {
    while (loading === token) {
      const answer = await call(`${path}/screen`, fields);
      if (loading !== token) return;
      if (answer.cards) return show({ view, like, below: answer.below }, answer);
      screen = { view, cards: [], cursor: 0 };
      draw();
      say("Reading the messages. This takes a few seconds.");
      await pause(POLL_MS);
    }
  } catch (error) {
    if (loading !== token) return;
    [screen, loading] = [{ view, cards: [], cursor: 0 }, null];
    draw();
    say(error.message, { canLookAgain: true });
  }
}

function show(place, answer) {
  if (place.like && !answer.cards.length) {
    tell("There are no more messages like that one.");
    return load({ view: "next" });
  }
  const cards = answer.cards.map((card) => {
    const suggested = place.like ? place.like.chosen : card.suggested;
    return { ...card, suggested, chosen: (card.codes ?? suggested).filter((code) => answer.codes.includes(code)) };
  });
  [screen, loading, shownAt] = [{ ...place, cards, cursor: 0 }, null, performance.now()];
  codeList.set(answer.codes, answer.progress?.by_code ?? {});
  const menu = part("with-code");
  const { value } = menu;
  menu.replaceChildren(new Option("Any code", ""), ...answer.codes.map((code) => new Option(code, code, false, code === value)));
  noteProgress(answer);
  say(cards.length ? "" : NOTHING_LEFT[place.view], { canLookAgain: !cards.length });
  draw();
  part("list").scrollTo(0, 0);
  showGlosses();
}

/** To the next open message, and after the last to a new list. What could not be saved comes round again. */
async function advance(next = { below: screen.below }) {
  const { cards, cursor } = screen;
  const later = cards.findIndex((card, place) => place > cursor && isOpen(card));
  if (!next.like && cards.some(isOpen)) return moveTo(later < 0 ? cards.findIndex(isOpen) : later);
  const token = (loading = {});
  draw();
  await allSaved();
  if (loading !== token) return;
  const unsaved = cards.findIndex((card) => isOpen(card) && card.problem);
  if (unsaved < 0) return load(next);
  [loading, shownAt] = [null, performance.now()];
  moveTo(unsaved);
}

// Saving

/** Each change has a card, the codes that it gets, and those that it had. */
function send(changes, { view }) {
  const decisions = JSON.stringify(changes.map(({ card, codes, seen }) => ({ id: card.id, codes, seen })));
  const count = ({ card, codes, seen }) => card.copies * (Boolean(codes) - Boolean(seen));
  const tally = (steps) => progress && ((progress.done += steps), drawProgress());
  const fail = (change, codes, problem) => {
    Object.assign(change.card, { codes, problem, state: null });
    change.failed = true;
    tally(-count(change));
    tell(problem);
    draw();
  };
  for (const change of changes) {
    Object.assign(change.card, { codes: change.codes, problem: null });
    tally(count(change));
  }
  const saved = ({ clashes }) => {
    for (const { id, codes, coder } of clashes) {
      const theirs = codes ? `chose: ${codes.join(", ") || "no code"}` : "took its codes away";
      const advice = "Skip to keep that, or confirm again to replace it.";
      fail(changes.find(({ card }) => card.id === id), codes, `Meanwhile, ${coder ?? "a colleague"} ${theirs}. ${advice}`);
    }
  };
  const refused = ({ message }) => changes.forEach((change) => fail(change, change.seen, `Not saved. ${message}`));
  save(`${path}/decisions`, { episode, decisions, blind: view === "sample" }, saved, refused);
}

function confirm(cards) {
  const changes = cards.map((card) => ({ card, codes: [...card.chosen], seen: card.codes }));
  for (const card of cards) card.state = "done";
  skipped = skipped.filter((id) => !cards.some((card) => card.id === id));
  undoable.push({ screen, cursor: screen.cursor, cards, changes });
  // Looking through what is coded must not put this coder's name on a colleague's work.
  const isChanged = ({ codes, seen }) => screen.view !== "coded" || `${[...codes].sort()}` !== `${[...(seen ?? [])].sort()}`;
  for (const change of changes) change.failed = !isChanged(change);
  if (changes.some(isChanged)) send(changes.filter(isChanged), screen);
}

function hasAnswer(card) {
  if (!several && !card.chosen.length) tell("Choose an answer first, or skip the message.");
  return several || card.chosen.length > 0;
}

// What a coder can do

function choose(code) {
  const card = current();
  if (!card) return;
  const others = card.chosen.filter((each) => each !== code);
  card.chosen = !several ? [code] : card.chosen.includes(code) ? others : [...others, code];
  card.state = null;
  if (several) draw();
  else actions.confirm();
}

async function add(name) {
  const token = (loading = {}); // or the next key would confirm the message without its new code
  const answer = await call(`${path}/codes`, { name }).catch((error) => tell(error.message));
  if (loading === token) loading = null;
  if (!answer) return;
  codeList.set(answer.codes);
  if (!current()?.chosen.includes(answer.code)) choose(answer.code);
}

const actions = {
  confirm() {
    if (!current() || !hasAnswer(current())) return;
    confirm([current()]);
    advance();
  },
  confirmAll() {
    if (!current() || isUnseen()) return;
    const inView = (place) => part("cards").children[place].getBoundingClientRect().bottom <= part("list").getBoundingClientRect().bottom + 1;
    const ready = screen.cards.filter((card, place) => isOpen(card) && inView(place) && !card.problem && (several || card.chosen.length));
    if (ready.length) confirm(ready);
    advance();
    shownAt = performance.now();
    part("cards").children[screen.cursor].scrollIntoView({ block: "start" });
  },
  none() {
    if (!current() || !several) return;
    current().chosen = [];
    actions.confirm();
  },
  like() {
    const card = current();
    if (!card || isUnseen() || screen.view === "sample" || !hasAnswer(card)) return;
    if (card.state !== "done") confirm([card]);
    history.replaceState(null, "", "#next");
    advance({ view: "next", like: card });
  },
  skip() {
    const card = current();
    if (!card) return;
    if (isOpen(card)) {
      undoable.push({ screen, cursor: screen.cursor, cards: [card], changes: [] });
      skipped.push(card.id);
      Object.assign(card, { state: "skipped", problem: null });
    }
    advance();
  },
  undo() {
    const last = undoable.pop();
    if (!last) return tell("There is nothing to undo.");
    [screen, loading] = [last.screen, null];
    history.replaceState(null, "", `#${screen.view}`);
    for (const card of last.cards) card.state = null;
    skipped = skipped.filter((id) => !last.cards.some((card) => card.id === id));
    const back = last.changes.filter(({ failed }) => !failed).map(({ card, codes, seen }) => ({ card, codes: seen, seen: codes }));
    if (back.length) send(back, screen);
    say("");
    moveTo(last.cursor);
  },
  gloss() {
    if (!current()) return;
    toggleGlosses(current());
    showGlosses();
  },
  again() {
    skipped = [];
    load();
  },
  back: () => screen.like && load(),
  up: () => current() && moveTo(screen.cursor - 1),
  down: () => current() && moveTo(screen.cursor + 1),
  find: () => part("find").focus(),
};
const KEYS = { Enter: "confirm", 0: "none", "=": "like", "-": "skip", Backspace: "undo", "?": "gloss", "/": "find", Escape: "back", ArrowUp: "up", ArrowDown: "down" };

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTheirs = target.matches("input, select") || (key === "Enter" && target.matches("a, button"));
  if (isTheirs || event.metaKey || event.ctrlKey !== event.altKey) return; // both at once is AltGr
  const action = key === "Enter" && event.shiftKey ? "confirmAll" : KEYS[key];
  const code = codeList.withKey(key);
  if (!action && !code) return;
  event.preventDefault();
  if (event.repeat && !key.startsWith("Arrow")) return;
  getSelection().empty();
  if (action) actions[action]();
  else choose(code);
});

let lastTap = {};
// A button that kept the focus would take the next Enter for itself.
part("coding").addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
part("coding").addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const isDouble = button === lastTap.button && event.timeStamp - lastTap.at < UNSEEN_MS;
  lastTap = { button, at: event.timeStamp };
  if (button && isDouble && event.detail) return event.stopPropagation();
  if (button && event.detail && document.activeElement !== part("find")) leave();
  if (button) getSelection().empty();
  actions[button?.dataset.action]?.();
}, { capture: true });

for (const id of ["words", "with-code"]) part(id).addEventListener("change", () => load());
part("words").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.stopPropagation();
  leave();
});

function open() {
  const view = location.hash.slice(1);
  skipped = [];
  leave();
  load({ view: Object.hasOwn(NOTHING_LEFT, view) ? view : "next" });
}

addEventListener("hashchange", open);
history.replaceState(null, "", `?${new URLSearchParams({ episode })}${location.hash}`); // so that a reload stays in this episode
for (const tab of document.querySelectorAll("[data-view]")) tab.href = `#${tab.dataset.view}`;
open();
