// Messages in English, for the varieties that this coder does not read. The browser remembers which.

import { call, tell } from "../base.js";

const STORED_AS = "varieties to gloss";
const wanted = new Set(JSON.parse(localStorage.getItem(STORED_AS)));

export const isGlossed = (card) => wanted.has(card.variety);

export function toggleGlosses(card) {
  if (!wanted.delete(card.variety)) wanted.add(card.variety);
  localStorage.setItem(STORED_AS, JSON.stringify([...wanted]));
  if (isGlossed(card)) tell(`${card.variety_name}: the English is a machine's guess, word for word. It can be wrong.`);
}

export async function fetchGlosses(path, cards) {
  const missing = cards.filter((card) => isGlossed(card) && card.english === undefined);
  if (!missing.length) return;
  const found = await call(`${path}/glosses?${new URLSearchParams(missing.map(({ id }) => ["id", id]))}`);
  for (const card of missing) card.english = found[card.id] ?? "";
}
