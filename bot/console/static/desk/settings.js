// Trying the alarm, and saying when this browser will not show it.

import { tell } from "../base.js";
import { prepare, raise } from "./alarm.js";

const form = document.querySelector("#desk-settings");
const chosen = () => ({ sound: form.elements.sound.checked, notification: form.elements.notification.checked });

function obstacle() {
  if (!isSecureContext) return "Notifications need an address that begins with https. Tell an admin.";
  if (!window.Notification) return "This browser cannot show notifications.";
  return Notification.permission === "granted" ? "" : "This browser does not allow notifications yet. Press “Try the alarm”, or allow them in its settings for this site.";
}

function explain() {
  const textContent = chosen().notification ? obstacle() : "";
  Object.assign(document.querySelector("#not-allowed"), { textContent, hidden: !textContent });
}

form.addEventListener("change", () => prepare(chosen()).then(explain));
document.querySelector("#try-alarm").addEventListener("click", async () => {
  if (!Object.values(chosen()).includes(true)) return tell("Tick the sound or the notification first.");
  await prepare(chosen());
  explain();
  raise(chosen(), "/inbox");
});
explain();
