// Unsent replies, kept in this browser. Every page drops those that are old, or are to someone who was erased.

import { call } from "../base.js";

const KEPT_MS = 12 * 60 * 60 * 1000;
const CHECK_EVERY_MS = 15000;
const MOST_AT_ONCE = 200;

export const draftName = (moderator, conversation) => `draft ${moderator} ${conversation}`;
const conversationOf = (name) => name.split(" ")[2];
const names = () => Object.keys(localStorage).filter((name) => name.startsWith("draft "));

async function tidy() {
  for (const name of names()) {
    if (JSON.parse(localStorage.getItem(name)).at < Date.now() - KEPT_MS) localStorage.removeItem(name);
  }
  const ids = names().slice(0, MOST_AT_ONCE).map((name) => ["id", conversationOf(name)]);
  if (!ids.length) return;
  const gone = await call(`/inbox/gone?${new URLSearchParams(ids)}`).catch(() => []);
  for (const name of names()) if (gone.includes(Number(conversationOf(name)))) localStorage.removeItem(name);
}

tidy();
setInterval(tidy, CHECK_EVERY_MS);
document.addEventListener("heard", ({ detail: error }) => error?.status === 404 && tidy());
