// Filters that apply themselves, and the query's shortcut.

// A menu applies when it is picked from. Arrow keys only pass through choices, so they wait for Enter.
let byKeyboard = false;
document.addEventListener("pointerdown", () => (byKeyboard = false));
document.addEventListener("keydown", ({ key, target }) => {
  byKeyboard = key !== "Enter";
  if (!byKeyboard && "passed" in target.dataset) apply(target);
});
document.addEventListener("change", ({ target }) => {
  if (!target.matches("select") || !target.form?.hasAttribute("data-applies-itself")) return;
  if (byKeyboard) target.dataset.passed = "";
  else apply(target);
});

function apply(menu) {
  const chosen = new URLSearchParams([...new FormData(menu.form)].filter(([, value]) => value));
  const chart = menu.closest("section")?.getAttribute("aria-labelledby");
  location.assign(`${menu.form.action}?${chosen}${chart ? `#${chart}` : ""}`);
}

const editor = document.querySelector("#editor");
editor?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  const action = event.ctrlKey || event.metaKey ? "run" : event.target.name === "name" && "save";
  if (!action) return;
  event.preventDefault();
  editor.requestSubmit(editor.querySelector(`[value=${action}]`));
});
