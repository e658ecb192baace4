// Shows the groups once the line has found them.

import { call, pause } from "./base.js";

const POLL_MS = 500;
const isWaiting = () => call(`${location.pathname}/state`).then((state) => state === "waiting", ({ status }) => status !== 404);

do await pause(POLL_MS);
while (await isWaiting());
location.reload();
