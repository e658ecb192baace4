// A broadcast's page follows its progress, and is drawn afresh when other buttons apply.

import { Watcher } from "./desk/live.js";

const [main, progress] = [document.querySelector("main"), document.querySelector("#progress")];
const drawn = progress.dataset.version;

new Watcher(main, `${location.pathname}/progress`);
main.addEventListener("patched", () => progress.dataset.version !== drawn && location.reload());
