// Saving in the background, in order, so that a coder never waits for the line between two messages.

import { call, pause } from "../base.js";

const RETRY_MS = 2000;
const UNREACHABLE = 502;
const unsaved = document.querySelector("#unsaved");
let queue = Promise.resolve();
let waiting = 0;

async function send(url, fields) {
  for (;;) {
    try {
      return await call(url, fields);
    } catch (error) {
      if (error.status < UNREACHABLE) throw error;
      unsaved.textContent = "Not saved yet. Keep this page open: it is trying again.";
      await pause(RETRY_MS);
    }
  }
}

/** `done` gets the answer, and `refused` the reason, before the next save is sent. */
export function save(url, fields, done, refused) {
  waiting++;
  queue = queue.then(() => send(url, fields)).then(done, refused).finally(() => --waiting || (unsaved.textContent = ""));
}

export async function allSaved() {
  while (waiting) await queue;
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
