// A message's words in English, fetched each time that a moderator opens them.

import { ask } from "./live.js";

async function fillIn({ target: details }) {
  if (!details.dataset.gloss || !details.open) return;
  const words = details.lastElementChild;
  words.textContent = "Looking up the words…";
  await ask(details.dataset.gloss).then(
    (html) => (words.innerHTML = html),
    (error) => (words.textContent = error.message),
  );
  details.scrollIntoView({ block: "nearest" });
}

document.addEventListener("toggle", fillIn, { capture: true }); // it does not bubble
