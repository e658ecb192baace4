// Choosing among many answers: typing narrows the list, and Enter takes the first that is left.

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
const controlOf = (choice) => choice.control ?? choice;

function narrow(finder) {
  const choices = [...finder.closest(".picker").querySelector(".choices").children];
  for (const choice of choices) choice.hidden = !plain(controlOf(choice).value).includes(plain(finder.value));
  const left = choices.filter((choice) => !choice.hidden);
  return left.find((choice) => plain(controlOf(choice).value) === plain(finder.value)) ?? left[0];
}

document.addEventListener("input", ({ target }) => {
  const picker = target.closest(".picker");
  if (target.matches(".finder")) narrow(target);
  else if (picker?.querySelector(".finder")) {
    // What is ticked may have scrolled out of sight.
    picker.querySelector(".picked").textContent = [...picker.querySelectorAll(":checked")].map(({ value }) => value).join("; ");
  }
});

document.addEventListener("keydown", (event) => {
  const { target: finder, key } = event;
  if (key !== "Enter" || !finder.matches(".finder")) return;
  event.preventDefault();
  if (event.repeat) return;
  if (!finder.value.trim()) return finder.form.querySelector("[data-done]")?.click();
  const first = narrow(finder);
  if (!first) return;
  finder.value = "";
  narrow(finder);
  controlOf(first).click();
});
