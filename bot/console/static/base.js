// What every page shares: calls to the server, notices, and parts that load themselves.

const NOTICE_MS = 6000;
const RELOAD_MS = 30000;
const BAD_GATEWAY = 502;
const notice = document.querySelector("#notice");
let noticeTimer;

export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function tell(text) {
  notice.textContent = text;
  notice.hidden = !text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

/** Says why something was stopped. The way past it is a button of its own, which a repeated tap cannot be on. */
export function stopNotice(reason, details, label, override) {
  const stop = make("div", { className: "callout stack stop" });
  stop.setAttribute("role", "alert");
  stop.append(make("p", { textContent: reason }), ...details, make("button", { type: "button", textContent: label, onclick: override }));
  return stop;
}

/** The calls that have no answer yet. One that `acts` may change something. */
export const underWay = new Set();

export function track(work, acts) {
  underWay.add(Object.assign(work, { acts }));
  return work.finally(() => underWay.delete(work));
}

const keys = new Map();
const csrf = () => document.querySelector("meta[name=csrf]").content.split("_")[0];

/** The line knows a repeat by its key, so the same fields keep the same key until the line has answered them. */
export function keyFor(url, fields) {
  const typed = [...fields].filter(([name]) => name !== "csrf");
  const sent = JSON.stringify(typed.map(([name, value]) => [name, value.size ? [value.name, value.lastModified] : value]));
  const isRetry = keys.get(url)?.sent === sent;
  if (!isRetry) keys.set(url, { sent, key: crypto.getRandomValues(new Uint32Array(5)).join("x") });
  const { key } = keys.get(url);
  const answered = ({ status }) => status < BAD_GATEWAY && keys.get(url)?.key === key && keys.delete(url);
  return { isRetry, answered, csrf: () => `${csrf()}_${key}` };
}

function disconnected() {
  throw new Error("There is no connection. Try again in a moment.");
}

export async function reach(url, options) {
  const response = await fetch(url, options).catch(disconnected);
  if (!response.redirected || new URL(response.url).pathname !== "/sign-in") return response;
  throw Object.assign(new Error("You have been signed out. Sign in again."), { status: 401 });
}

const isJson = (response) => response.headers.get("Content-Type")?.includes("json");
const bodyOf = (response) => (isJson(response) ? response.json() : response.text()).catch(disconnected);

/** An Error with the line's reason and `status`. A page gives its reason in an alert. */
export async function reasonOf(response) {
  const body = await bodyOf(response);
  const reason = isJson(response) ? body.error : new DOMParser().parseFromString(body, "text/html").querySelector("main [role=alert]")?.textContent;
  return Object.assign(new Error(reason || "The line had a fault. Try again."), { status: response.status, theirs: body.theirs });
}

async function exchange(url, fields, signal) {
  const body = fields && new URLSearchParams(fields);
  const key = body && keyFor(String(url), body);
  body?.set("csrf", key.csrf());
  const headers = { "X-Requested-With": "script", ...(body && { "X-CSRF-Token": csrf() }) };
  const response = await reach(url, { method: body ? "POST" : "GET", body, headers, signal });
  const answer = await (response.ok ? bodyOf(response) : reasonOf(response));
  key?.answered(response);
  if (response.ok) return answer;
  throw answer;
}

/** GET, or POST `fields` as a form. Gives JSON or text, or throws what `reasonOf` gives. */
export const call = (url, fields, signal) => track(exchange(url, fields, signal), Boolean(fields));

for (const part of document.querySelectorAll("[data-load]")) {
  const load = () => call(part.dataset.load).then((html) => (part.innerHTML = html), () => {});
  load();
  setInterval(load, RELOAD_MS);
}

document.querySelector("[data-back]")?.addEventListener("click", () => history.back());
const more = document.querySelector(".masthead .more");
for (const type of ["pointerdown", "focusin"]) addEventListener(type, ({ target }) => more?.open && !more.contains(target) && (more.open = false));
more?.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !more.open) return;
  event.stopPropagation();
  more.open = false;
  more.querySelector("summary").focus();
});
tell(notice.textContent);
