// The inbox: its list, moving between threads, and the keyboard shortcuts.

import { tell } from "../base.js";
import { Watcher, ask } from "./live.js";
import { refreshNews, showNews } from "./news.js";
import { Shortcuts } from "./shortcuts.js";
import { Thread, threadUrl } from "./thread.js";

const list = document.querySelector("#list");
const pane = document.querySelector("#pane");
const shortcuts = new Shortcuts(pane, step, use);
const head = () => list.querySelector("#list-head").dataset;
const rows = () => [...list.querySelectorAll(".rows li")];

let watcher, thread, opening;
let newAfter = Number(head().mark); // rows with a later message than this are marked as new
let selected = pane.firstElementChild?.dataset.id;
const read = new Map();
const unplaced = new Map(); // what was typed for a thread that has not been drawn yet

function watchList() {
  watcher?.stop();
  watcher = new Watcher(list, head().watch);
  markRows();
}

function markRows() {
  for (const row of rows()) {
    const { id, latest } = row.dataset;
    if (id === thread?.id) read.set(id, Number(latest));
    row.classList.toggle("new", Number(latest) > Math.max(newAfter, read.get(id) ?? 0) && !row.matches(".gone"));
    row.firstElementChild.ariaCurrent = id === thread?.id ? "true" : null;
  }
}

/** The only time that rows move. */
async function showNew() {
  const { html } = await ask(head().redraw);
  newAfter = Number(head().mark);
  list.innerHTML = html;
  const url = new URL(location);
  url.searchParams.delete("cursor");
  history.replaceState(history.state, "", url);
  watchList();
}

function changed() {
  watcher.refresh();
  refreshNews();
}

function keepEarlyTyping() {
  const early = shortcuts.takeEarly();
  if (early !== null) unplaced.set(selected, (unplaced.get(selected) ?? "") + early);
}

function mount() {
  thread?.watcher.stop();
  thread = pane.firstElementChild && new Thread(pane.firstElementChild, changed);
  document.body.classList.toggle("with-thread", Boolean(thread));
  showNews();
}

/** Shows the thread that the address names, if any. */
async function followAddress() {
  const id = location.pathname.split("/")[2];
  const url = (opening = id && threadUrl(id, new URLSearchParams(location.search).get("at")));
  const left = thread?.id;
  keepEarlyTyping();
  selected = id ?? selected;
  // Until the next thread is drawn, a key must not act on the one that is being left.
  pane.inert = true;
  shortcuts.forgetBox();
  try {
    const html = url ? (await ask(url)).html : "";
    if (url !== opening) return;
    pane.innerHTML = html;
    mount();
    markRows();
  } catch (error) {
    if (url !== opening) return;
    tell(error.message);
    // The thread that was being left must not get the rest of the words.
    pane.innerHTML = "";
    mount();
  }
  pane.inert = false;
  (thread ? pane.querySelector("#thread-title") : document.getElementById(`open-${left}`))?.focus();
  keepEarlyTyping();
  if (unplaced.has(thread?.id)) shortcuts.write(unplaced.get(thread.id));
  unplaced.delete(thread?.id);
}

function go(url) {
  history.pushState({ fromList: !thread }, "", url);
  followAddress();
}

function step(by) {
  const all = rows();
  const row = all[all.findIndex((each) => each.dataset.id === selected) + by];
  row?.scrollIntoView({ block: "nearest" });
  row?.firstElementChild.click();
}

function addressWith(path, at) {
  const url = Object.assign(new URL(location), { pathname: path });
  at ? url.searchParams.set("at", at) : url.searchParams.delete("at");
  return url;
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (target.matches(".rows a, #emergency[href^='/inbox/']")) go(target.href);
  else if (target.matches("a[data-at]")) go(addressWith(location.pathname, target.dataset.at));
  else if (target.id === "back") history.state?.fromList ? history.back() : go(addressWith("/inbox"));
  else if (target.dataset.opens) document.getElementById(target.dataset.opens).showModal();
  else if (target.id === "show-new") {
    showNew().then(
      () => (list.querySelector("li.new a") ?? list.querySelector("li a"))?.focus(),
      (error) => tell(error.message),
    );
  } else return;
  event.preventDefault();
});

function use(control) {
  if (control.matches("a, button")) return control.click();
  if (control.closest("#details")) thread.showDetails(true);
  shortcuts.forgetBox();
  control.focus();
}

document.addEventListener("heard", ({ detail: error }) => {
  const connection = document.querySelector("#connection");
  if (error?.status === 404) return tell(error.message), go(addressWith("/inbox"));
  connection.textContent = error?.status ? error.message : "No connection. Drafts are kept, and the inbox will catch up.";
  connection.hidden = !error;
});

list.addEventListener("patched", () => {
  markRows();
  if (!rows().length && list.querySelector("#show-new")) showNew().catch(() => {});
});
addEventListener("popstate", followAddress);
mount();
watchList();
