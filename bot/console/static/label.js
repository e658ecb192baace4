// The game: one tap or key sends an answer and brings the next card, with no page load.

import { call, tell } from "./base.js";

const game = document.querySelector("#game");
const points = () => Number(game.querySelector("[data-points]").dataset.points);
let waiting = false;

function celebrate(gained) {
  const bubble = Object.assign(document.createElement("span"), { className: "gained", textContent: `+${gained}` });
  game.querySelector("[data-points]").append(bubble);
  game.querySelector(".robot").classList.add("cheering");
}

game.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (waiting) return;
  const { target: form, submitter: button } = event;
  const fields = new FormData(form);
  if (button.name) fields.set(button.name, button.value);
  const before = points();
  waiting = true;
  button.classList.add("chosen");
  try {
    game.innerHTML = await call(button.getAttribute("formaction") ?? form.getAttribute("action"), fields);
    game.querySelector("#card").focus({ preventScroll: true });
    if (scrollY > game.querySelector("#card").offsetTop) scrollTo(0, 0);
    if (points() > before) celebrate(points() - before);
  } catch (error) {
    button.classList.remove("chosen");
    tell(error.message);
  } finally {
    waiting = false;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches(".finder")) return;
  if (event.key === "Enter" && event.target.matches("a, button")) return;
  const finder = event.key === "/" && game.querySelector(".finder");
  const control = finder || game.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (finder) finder.focus();
  else if (!event.repeat) control.click(); // a key that is held down must not answer card after card
});
