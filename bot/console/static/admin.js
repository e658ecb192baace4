// The Settings pages.

import { call, tell } from "./base.js";

document.querySelector("#trial")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const verdict = event.target.querySelector("output");
  call(event.target.action, new FormData(event.target)).then(
    (html) => Object.assign(verdict, { innerHTML: html, hidden: false }),
    (error) => tell(error.message),
  );
});

document.querySelector("#copy")?.addEventListener("click", () => {
  const secret = document.querySelector("#secret");
  secret.select();
  navigator.clipboard?.writeText(secret.value).then(() => tell("Copied."), () => {});
});
