// Previewing a file as its columns are chosen, importing it, and following the imports that run.

import { call } from "./base.js";

const POLL_MS = 1500;
const GONE = 404;

const form = document.querySelector("#upload");
const [preview, meter, working, problem, button] = ["#preview", "progress", "[role=status]", "#problem", "#confirm"].map((part) => form.querySelector(part));
const imports = document.querySelector("#imports");
/** Only what the person has changed. The line decides the rest. */
let chosen = new Map();
let upload, request, polling;

async function showImports() {
  clearTimeout(polling);
  await call("/insights/import/recent").then((html) => (imports.innerHTML = html), () => {});
  if (imports.querySelector("[data-running]")) polling = setTimeout(showImports, POLL_MS);
}

function choices(file) {
  const query = new URLSearchParams({ name: file.name, upload: upload ?? "" });
  for (const [name, values] of chosen) {
    const [, field] = name.split(/^column\./);
    if (!field) for (const value of values) query.append(name, value);
    else if (!values[0]) query.append("unread", field);
    else {
      query.append("field", field);
      query.append("column", values[0]);
    }
  }
  return query;
}

function show(busy, reason = "") {
  meter.hidden = working.hidden = !busy;
  preview.ariaBusy = busy;
  button.disabled = busy;
  button.hidden = !preview.querySelector("[data-ready]");
  Object.assign(problem, { textContent: reason, hidden: !reason });
}

/** The file goes once. It goes again only if the line no longer has it. */
function send(path, then) {
  const [file] = form.file.files;
  request?.abort();
  // fetch cannot report how much has been sent.
  request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  request.upload.onprogress = ({ loaded, total }) => (loaded < total ? Object.assign(meter, { max: total, value: loaded }) : meter.removeAttribute("value"));
  request.onerror = () => show(false, "The upload failed. Choose the file again.");
  request.onload = ({ target: { status, response } }) => {
    if (status === GONE && upload) {
      upload = null;
      return send(path, then);
    }
    if (status >= 300 || !response) return show(false, response?.error ?? "The upload failed. Choose the file again.");
    then(response);
    show(false);
  };
  request.open("POST", `${path}?${choices(file)}`);
  request.setRequestHeader("X-CSRF-Token", document.querySelector("meta[name=csrf]").content);
  request.send(upload ? null : file);
  show(true);
}

function startAgain() {
  request?.abort();
  [chosen, upload] = [new Map(), null];
  preview.replaceChildren();
  show(false);
}

form.addEventListener("change", ({ target }) => {
  if (target === form.file) startAgain();
  else chosen.set(target.name, new FormData(form).getAll(target.name));
  const [file] = form.file.files;
  const most = Number(form.dataset.mostBytes);
  if (!file) return;
  if (file.size > most) return show(false, `The file is over ${most / 1e6} MB. Split it, or use “oletalk import”.`);
  send("/insights/import/preview", (answer) => {
    const [focused, open] = [document.activeElement.id, preview.querySelector("#more")?.open];
    upload = answer.upload;
    preview.innerHTML = answer.html;
    if (open) preview.querySelector("#more")?.toggleAttribute("open", true);
    if (focused) document.getElementById(focused)?.focus();
  });
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (button.hidden || button.disabled) return;
  send("/insights/import", () => {
    form.reset();
    startAgain();
    showImports();
  });
});

if (imports.querySelector("[data-running]")) showImports();
