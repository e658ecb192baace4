// A form's fields: what the page gave them, what they hold now, and what the page calls them.

const NOT_TYPED = ["hidden", "password", "file", "submit", "button", "reset"];
const isTick = (control) => ["checkbox", "radio"].includes(control.type);
const isField = (control) => control.name && control.matches("input, select, textarea") && !NOT_TYPED.includes(control.type);
const controlsOf = (form, name) => [...form.elements].filter((control) => isField(control) && control.name === name);
const namesIn = (form) => new Set([...form.elements].filter(isField).map((control) => control.name));

export const same = (one = [], other = []) => JSON.stringify(one) === JSON.stringify(other);

/** Tells a form from the others on its page, however often the page is drawn. */
export function identity(form) {
  const fixed = [...form.querySelectorAll("[type=hidden]:not([name=csrf])")].map(({ name, value }) => [name, value]);
  return JSON.stringify([form.getAttribute("action"), fixed]);
}

/** The values under each name. */
export function typed(form) {
  const valuesOf = (control) => {
    if (control.options) return [...control.selectedOptions].map((option) => option.value);
    return isTick(control) && !control.checked ? [] : [control.value];
  };
  return Object.fromEntries([...namesIn(form)].map((name) => [name, controlsOf(form, name).flatMap(valuesOf).filter(Boolean)]));
}

export function given(form) {
  const copy = form.cloneNode(true);
  HTMLFormElement.prototype.reset.call(copy);
  return typed(copy);
}

export function fill(form, name, values) {
  const controls = controlsOf(form, name);
  controls.forEach((control, place) => {
    if (control.options) for (const option of control.options) option.selected = values.includes(option.value);
    else if (isTick(control)) control.checked = values.includes(control.value);
    else control.value = values[place] ?? "";
  });
  // A colleague may have added a choice that this page does not have. Saving must not take it away.
  const offered = controls.flatMap((control) => (control.options ? [...control.options] : control)).map(({ value }) => value);
  for (const value of values.filter((each) => !offered.includes(each))) {
    if (controls[0]?.options) controls[0].add(new Option(value, value, false, true));
    else if (controls.every(isTick)) form.append(Object.assign(document.createElement("input"), { type: "checkbox", checked: true, hidden: true, name, value }));
  }
  if (controls[0]) unfold(controls[0]);
}

export function unfold(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

function wordsOf(element) {
  const copy = element?.cloneNode(true);
  for (const aside of copy?.querySelectorAll("small, .small, .badge, input, select, textarea") ?? []) aside.remove();
  return copy?.textContent.trim().replace(/\s+/g, " ");
}

const ownLabel = (control) => control.getAttribute("aria-label") ?? wordsOf(control.labels?.[0]);

/** As in “Out of hours, Swahili”. A label that the form uses twice needs its heading. */
export function labelOf(control) {
  const { form } = control;
  const group = isTick(control) && controlsOf(form, control.name).length > 1 && control.closest("fieldset")?.querySelector("legend");
  const label = wordsOf(group || null) || ownLabel(control) || control.name.replace(/[._-]/g, " ");
  if (![...form.elements].some((other) => other !== control && isField(other) && ownLabel(other) === label)) return label;
  const precedes = (heading) => heading.compareDocumentPosition(control) & Node.DOCUMENT_POSITION_FOLLOWING;
  const heading = [...form.querySelectorAll("h2, h3")].findLast(precedes) ?? control.closest("details")?.querySelector("summary");
  return heading ? `${wordsOf(heading)}, ${label}` : label;
}

/** A field's label and values, in the page's words. */
export function described(form, name) {
  const controls = controlsOf(form, name);
  if (!controls.length) return null;
  const words = controls.flatMap((control) => {
    if (control.options) return [...control.selectedOptions].map((option) => option.text);
    if (!isTick(control)) return control.value;
    return controls.length > 1 ? (control.checked ? ownLabel(control) : []) : control.checked ? "Ticked" : "Not ticked";
  });
  return { label: labelOf(controls[0]), text: words.join(", ") };
}

/** The control that the line means by `path`, as in “out_of_hours.swa”, whose parts may go by other names here. */
export function controlAt(form, path) {
  const controls = [...form.elements].filter((control) => control.name && control.type !== "hidden" && !control.matches("button"));
  const parts = path.split(".").filter((part) => !/^\d+$/.test(part));
  const ending = (control) => control.name.split(/[.-]/).at(-1);
  return controls.find(({ name }) => name === parts.join(".")) ?? controls.find((control) => control.value && ending(control) === parts.at(-1));
}
