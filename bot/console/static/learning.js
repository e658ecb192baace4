// Follows a job that is under way, and shows its result when it ends.

import { call } from "./base.js";

const POLL_MS = 1000;
const progress = document.querySelector("#progress");

async function follow() {
  const shown = await call("/learning/progress").catch(() => progress.innerHTML);
  if (shown.trim()) {
    progress.innerHTML = shown;
    setTimeout(follow, POLL_MS);
  } else if (document.activeElement.matches("input, select, textarea")) {
    progress.textContent = "Finished. Reload the page to see the result.";
  } else {
    location.reload();
  }
}

if (progress) setTimeout(follow, POLL_MS);
