// A broadcast's page follows its progress.

import { Watcher } from "./desk/live.js";

const [main, progress] = [document.querySelector("main"), document.querySelector("#progress")];
const drawn = progress.dataset.state;

new Watcher(main, `${location.pathname}/progress`);
// Other buttons apply now. A text that may yet be sent or approved is never swapped under its reader.
main.addEventListener("patched", () => {
  if (drawn !== "draft" && ![drawn, "draft", "proposed"].includes(progress.dataset.state)) location.reload();
});
