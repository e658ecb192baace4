// On every page: shows emergencies and hand-overs, and leaves the page if its reader may no longer see it.

import { prepare, raise } from "./alarm.js";
import { ask } from "./live.js";

const EVERY_MS = 4000;
const RECHECK_MS = 500;
const MOST_TOLD = 100;
const MOST_REMEMBERED = 500;
const RAISED = "alarms raised";

const masthead = document.querySelector(".masthead");
const button = masthead.querySelector("#emergency");
let news = { emergencies: [] };
let asking, clock, refused;

export function refreshNews() {
  asking ??= ask("/account/news").then(heard, failed).finally(() => (asking = null));
}

function heard(latest) {
  refused = false;
  if (latest.role !== masthead.dataset.role) return leave("/");
  if (!button) return;
  news = latest;
  showNews();
  if (!news.sound && !news.notification) return;
  if (!clock) (clock = Object.assign(new Worker("/static/desk/clock.js"), { onmessage: () => document.hidden && refreshNews() })).postMessage(EVERY_MS);
  // One tab at a time, so that several do not sound together.
  navigator.locks ? navigator.locks.request(RAISED, raiseAlarm) : raiseAlarm();
}

/** A change of password ends the session a moment before it gives a new one, so one refusal proves nothing. */
function failed({ status }) {
  if (status !== 401) return;
  if (refused) leave(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
  else setTimeout(refreshNews, RECHECK_MS);
  refused = true;
}

/** A form that is half written stays, so that it can be copied. The inbox keeps its drafts by itself. */
function leave(url) {
  const boxes = [...document.querySelectorAll("main:not(.desk) form[method=post] textarea")];
  if (boxes.some((box) => box.value !== box.defaultValue)) return;
  document.querySelector("main").replaceChildren();
  location.replace(url);
}

const addressOf = (emergencies) => (emergencies.length === 1 ? `/inbox/${emergencies[0][0]}` : "/inbox?state=urgent");

export function showNews() {
  const others = news.emergencies.filter(([id]) => location.pathname !== `/inbox/${id}`);
  const count = `${others.length}${news.emergencies.length >= MOST_TOLD ? "+" : ""} urgent`;
  Object.assign(button, { hidden: !others.length, href: addressOf(others) });
  if (button.textContent !== count) button.textContent = count;
  Object.assign(masthead.querySelector("#handed-over"), { hidden: !news.handed_over, textContent: `${news.handed_over} for you` });
  const waiting = news.emergencies.length;
  document.title = document.title.replace(/^(\(\d+ urgent\) )?/, waiting ? `(${waiting} urgent) ` : "");
}

/** Once for each emergency in this browser. If it could not be raised, it is tried again. */
async function raiseAlarm() {
  const raised = JSON.parse(localStorage.getItem(RAISED)) ?? [];
  const fresh = news.emergencies.filter((each) => !raised.includes(String(each)));
  if (!fresh.length || !(await raise(news, addressOf(fresh)))) return;
  localStorage.setItem(RAISED, JSON.stringify([...fresh.map(String), ...raised].slice(0, MOST_REMEMBERED)));
}

for (const kind of ["click", "keydown"]) document.addEventListener(kind, () => prepare(news));
document.addEventListener("visibilitychange", refreshNews);
document.addEventListener("heard", ({ detail: error }) => [401, 403].includes(error?.status) && refreshNews());
addEventListener("pageshow", ({ persisted }) => persisted && refreshNews());
setInterval(refreshNews, EVERY_MS);
refreshNews();
