// Replying to all: only the words that were counted and priced can be sent.

import { given, same, typed } from "../fields.js";

const preview = document.querySelector("#preview");
const wording = document.querySelector("#wording");

function compare() {
  const edited = !same(typed(wording), given(wording));
  preview.querySelector(".primary").parentElement.hidden = edited;
  preview.querySelector("[role=status]").hidden = !edited;
}

if (preview) {
  wording.addEventListener("input", compare);
  addEventListener("pageshow", compare);
  preview.querySelector("[data-cheaper]")?.addEventListener("click", ({ target }) => {
    wording.elements.text.value = target.dataset.cheaper;
    compare();
    wording.requestSubmit();
  });
}
