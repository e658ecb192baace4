// Says what an action did, and offers to take it back. The offer outlasts a move to the next conversation.

import { tell } from "../base.js";
import { ask } from "./live.js";

const OFFER_MS = 20000;
const toast = document.querySelector("#done");
let offer, timer;

/** `afterwards` is called once it has been undone. */
export function report({ said, undo }, url, afterwards) {
  if (!undo) return tell(said);
  tell("");
  offer = { url, undo, afterwards };
  toast.hidden = false;
  toast.querySelector("span").textContent = said;
  clearTimeout(timer);
  timer = setTimeout(withdraw, OFFER_MS);
}

function withdraw() {
  toast.hidden = true;
}

toast.querySelector("#dismiss").addEventListener("click", withdraw);
toast.querySelector("#undo").addEventListener("click", async () => {
  const { url, undo, afterwards } = offer;
  withdraw();
  try {
    tell((await ask(url, { action: "undo", undo })).said);
    afterwards();
  } catch (error) {
    tell(error.message);
    if (!error.status) toast.hidden = false;
  }
});
