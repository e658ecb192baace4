// Every form: sent once, checked against what colleagues have saved, and left as it was typed if it is refused.
//
// `data-plain`, on a form or its button, leaves the sending to the browser. It suits what changes nothing.
// `data-checks-itself` marks a form whose route makes its own check for a stale page.

import { keyFor, make, pause, reach, reasonOf, stopNotice, tell, track } from "./base.js";
import { controlAt, described, fill, given, identity, labelOf, same, typed, unfold } from "./fields.js";

const TRIES = 4;
const CROSSED = 412;
const LONGEST_LEAVING_MS = 10000;
const STORED_AS = "typing";
const SCRIPTED = { "X-Requested-With": "form" }; // the line then names the next page, and does not redirect to it

const address = location.pathname + location.search;
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
const marked = (name, form, button) => name in form.dataset || name in (button?.dataset ?? {});

/** What each form stood for when the page was drawn. */
const drawn = new Map([...document.querySelectorAll("main form")].map((form) => [form, { id: identity(form), values: given(form) }]));
/** When each form was checked, for as long as its answer is missing. */
const unanswered = new WeakMap();

// Showing why a form was not taken

function show(form, button, notice) {
  for (const earlier of form.parentElement.querySelectorAll(".refusal")) earlier.remove();
  notice.classList.add("refusal");
  const row = button?.closest("form > *");
  if (!form.closest("main")) return tell(notice.textContent);
  if (row && form.matches(".stack")) row.after(notice);
  else form.after(notice);
  unfold(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function refuse(form, button, reason) {
  const [, path, advice] = reason.match(/^([a-z][\w.-]*): (.+)/s) ?? [];
  const control = path && controlAt(form, path);
  const notice = make("p", { className: "callout danger said", textContent: control ? `${labelOf(control)}: ${advice}` : (advice ?? reason) });
  notice.setAttribute("role", "alert");
  show(form, button, notice);
  if (!control) return;
  unfold(control);
  control.setAttribute("aria-invalid", "true");
  control.addEventListener("input", () => control.removeAttribute("aria-invalid"), { once: true });
}

const quoted = (label, text) => [make("b", { textContent: label }), make("blockquote", { className: "said", textContent: text || "(empty)" })];

// A stale page

/** Of a list with a line for each entry, only the lines that changed. */
function change({ label, text }, [was = ""] = []) {
  const [before, after] = [was, text].map((each) => each.split("\n"));
  const [added, removed] = [after.filter((line) => !before.includes(line)), before.filter((line) => !after.includes(line))];
  if (added.length === after.length || !(added.length + removed.length)) return quoted(label, text);
  return [["added", added], ["removed", removed]].flatMap(([verb, lines]) => (lines.length ? quoted(`${label}: ${verb}`, lines.join("\n")) : []));
}

/** Throws a stop if a colleague has changed what the form stands for. Otherwise gives the time of the check. */
async function check(form, button) {
  const ours = drawn.get(form);
  const needless = "posted" in document.documentElement.dataset || form.querySelector("[type=password]");
  if (!ours || needless || marked("checksItself", form, button)) return null;
  const response = await reach(address, { headers: SCRIPTED });
  if (!response.ok && response.status !== 404) throw await reasonOf(response);
  const page = parsed(await response.text());
  // They may have signed in again in another tab.
  if (response.ok) document.querySelector("meta[name=csrf]").content = page.querySelector("meta[name=csrf]").content;
  const place = [...drawn.values()].filter((each) => each.id === ours.id).indexOf(ours);
  const twins = [...page.querySelectorAll("main form")].filter((each) => identity(each) === ours.id);
  const fresh = twins[place] ?? twins[0];
  if (!fresh) throw gone(form);

  const [theirs, mine] = [given(fresh), typed(form)];
  const changed = Object.keys({ ...theirs, ...ours.values }).filter((name) => !same(theirs[name], ours.values[name]));
  const news = changed.filter((name) => !same(theirs[name], mine[name]) || ours.taken?.[name]);
  if (!news.length) return response.headers.get("X-Read-At");
  const untouched = news.filter((name) => ours.taken?.[name] || same(mine[name], ours.values[name]));
  for (const name of untouched) fill(form, name, theirs[name] ?? []);
  ours.taken = Object.fromEntries(untouched.map((name) => [name, true]));
  const outcome = untouched.length === news.length ? "The form now holds their change as well as yours." : "Where you both made a change, the form holds yours.";
  throw Object.assign(new Error(`A colleague changed this after you opened the page. ${outcome}`), {
    status: 409,
    details: news.flatMap((name) => change(described(fresh, name) ?? { ...described(form, name), text: "" }, ours.values[name])),
    accept: () => Object.assign(ours, { values: theirs, taken: null }),
  });
}

function gone(form) {
  return Object.assign(new Error("This was changed or removed after you opened the page, perhaps by a colleague."), {
    status: 409,
    details: [make("a", { href: address, target: "_blank", textContent: "See the page as it is now" })],
    accept: () => drawn.delete(form),
  });
}

// Sending

async function post(form, button, extra) {
  const fields = new FormData(form);
  if (button?.name) fields.append(button.name, button.value);
  for (const [name, value] of Object.entries(extra)) fields.set(name, value);
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  for (let tries = 1; ; tries++) {
    // After a lost answer, the change on the page may be this form's own.
    const key = keyFor(url, fields);
    const readAt = key.isRetry && unanswered.has(form) ? unanswered.get(form) : await check(form, button);
    unanswered.set(form, readAt);
    fields.set("csrf", key.csrf());
    const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
    const response = await reach(url, { method: "POST", body, headers: { ...SCRIPTED, ...(readAt && { "X-Read-At": readAt }) } });
    const done = () => key.answered(response) && unanswered.delete(form);
    // The next page may be slow to come. Until it does, another tap is still a repeat.
    if (response.ok && !response.headers.has("Content-Disposition")) addEventListener("pagehide", done, { once: true });
    else done();
    if (response.ok) return follow(response, form, url, fields);
    if (response.status !== CROSSED || tries === TRIES) throw await reasonOf(response);
    await pause(Math.random() * 300 * tries);
  }
}

async function follow(response, form, url, fields) {
  const file = response.headers.get("Content-Disposition")?.match(/filename="?([^";]+)/);
  if (file) return make("a", { href: URL.createObjectURL(await response.blob()), download: file[1] }).click();
  const next = response.headers.get("Location");
  keepTyping({ except: form, path: new URL(next ?? url, location).pathname });
  if (next) go(new URL(next, location));
  else if (response.headers.get("Content-Type")?.includes("html")) replay(url, fields);
  else location.reload();
  await Promise.race([pause(LONGEST_LEAVING_MS), new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }))]);
}

function go(next) {
  if (next.pathname + next.search !== location.pathname + location.search) return location.assign(next);
  history.replaceState(history.state, "", next);
  location.reload();
}

/** The answer is a page. The browser sends the form again to show it, and the line gives the same answer. */
function replay(url, fields) {
  const copy = make("form", { method: "post", action: url, hidden: true });
  for (const [name, value] of fields) {
    if (!(value instanceof File)) copy.append(make("input", { type: "hidden", name, value }));
    else {
      const chosen = new DataTransfer();
      chosen.items.add(value);
      copy.append(make("input", { type: "file", name, files: chosen.files }));
      copy.setAttribute("enctype", "multipart/form-data");
    }
  }
  HTMLFormElement.prototype.submit.call(document.body.appendChild(copy));
}

async function submit(form, button, extra = {}) {
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  for (const earlier of form.parentElement.querySelectorAll(".refusal")) earlier.remove();
  try {
    await track(post(form, button, extra), true);
  } catch (error) {
    stopOrRefuse(form, button, error);
  } finally {
    form.removeAttribute("aria-busy");
  }
}

/** Pressing the same button meets the same stop. Only the stop's own button, or more typing, gets past it. */
function stopOrRefuse(form, button, { message, details, accept, theirs }) {
  if (theirs !== undefined) {
    const replace = () => submit(form, button, { overwrite: theirs });
    show(form, button, stopNotice(message, quoted("It now says", theirs), "Replace it with mine", replace));
  } else if (accept) {
    form.addEventListener("input", accept, { once: true });
    show(form, button, stopNotice(message, details, "I have read this: go on", () => (accept(), submit(form, button))));
  } else refuse(form, button, message);
}

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// On the window, so that a page's own script can take the form first.
addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (event.defaultPrevented) return;
  const method = button?.getAttribute("formmethod") ?? form.getAttribute("method");
  if (method !== "post" || marked("plain", form, button)) return;
  event.preventDefault();
  submit(form, button);
});

// Typing that must outlast a page load: in the page's other forms, or in a form that the browser sent and the line refused.

function keepTyping({ except, sent, path }) {
  const forms = [...drawn].map(([form, { id, values }]) => {
    const edits = Object.entries(form === except ? {} : typed(form)).filter(([name, now]) => !same(now, values[name]));
    return { id, sent: form === sent, edits: edits.map(([name, now]) => ({ name, now, was: values[name] })) };
  });
  sessionStorage.setItem(STORED_AS, JSON.stringify({ path, returns: Boolean(sent), forms }));
}

function restoreTyping() {
  const kept = JSON.parse(sessionStorage.getItem(STORED_AS));
  const refusal = document.querySelector("[data-refusal]")?.textContent;
  sessionStorage.removeItem(STORED_AS);
  if (kept?.returns && refusal && !kept.refusal) {
    sessionStorage.setItem(STORED_AS, JSON.stringify({ ...kept, refusal }));
    return history.back();
  }
  if (kept?.path !== location.pathname || (kept.returns && !kept.refusal)) return;
  for (const [form, { id, values }] of drawn) {
    const place = kept.forms.findIndex((each) => each.id === id);
    const { edits = [], sent } = place < 0 ? {} : kept.forms.splice(place, 1)[0];
    for (const { name, now, was } of edits) {
      fill(form, name, now);
      values[name] = was;
    }
    if (sent) refuse(form, null, kept.refusal);
  }
}

let lastSent = null;
document.addEventListener("formdata", ({ target: form }) => {
  if (drawn.has(form) && !form.hasAttribute("aria-busy")) lastSent = form;
});
document.addEventListener("click", ({ target }) => target.closest("a") && (lastSent = null));
addEventListener("pagehide", () => {
  if (lastSent && !sessionStorage.getItem(STORED_AS)) keepTyping({ sent: lastSent, path: location.pathname });
  lastSent = null;
});
addEventListener("pageshow", ({ persisted }) => persisted && restoreTyping());
restoreTyping();
