// A form with data-call posts its fields to the API as JSON. A form without one is a filter.
import { go, refreshNow } from "./live.js";

const TOAST_MS = 5000, SETTLE_MS = 600, TREMOR_PX = 10, MAX_FILE_BYTES = 7_000_000;

export function toast(message, { link, isError } = {}) {
  const note = Object.assign(document.createElement("div"), { className: "toast", textContent: message });
  note.dataset.is = isError ? "error" : "done";
  if (link) note.append(" ", Object.assign(document.createElement("a"), { href: link, textContent: "Open" }));
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), isError ? TOAST_MS * 3 : TOAST_MS);
}

async function call(path, body) {
  const headers = { Authorization: `Bearer ${localStorage.token}`, "Content-Type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("Swarm's server did not answer. Start it again with `swarm ui`.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** A name that ends in [] makes a list. An empty field is left out, unless it is marked data-clears. */
function fieldsOf(form, submitter) {
  const body = {};
  for (const each of form.querySelectorAll("[data-clears]")) {
    body[each.name.replace("[]", "")] = each.name.endsWith("[]") ? [] : "";
  }
  for (const [name, value] of new FormData(form, submitter)) {
    if (value === "") continue;
    // A file's name may hold a space, and a task's number may come with its #.
    const between = name === "files[]" ? /\s*,\s*/ : /[\s,#]+/;
    if (!name.endsWith("[]")) body[name] = value;
    else (body[name.slice(0, -2)] ??= []).push(...value.trim().split(between).filter(Boolean));
  }
  return body;
}

async function submit(form, submitter, isQuiet = false) {
  const given = { ...form.dataset, ...submitter?.dataset }, problem = form.querySelector(".problem");
  if (form.ariaBusy || (given.confirm && !confirm(given.confirm))) return;
  form.ariaBusy = "true";
  if (problem) problem.textContent = "";
  try {
    const { message, link } = await call(given.call, fieldsOf(form, submitter));
    form.reset();
    form.closest("dialog")?.close();
    const follows = link?.startsWith("/") && "follow" in given;
    if (!isQuiet) toast(message, { link: follows ? null : link });
    follows ? go(link) : refreshNow();
  } catch (error) {
    problem ? (problem.textContent = error.message) : toast(error.message, { isError: true });
  } finally {
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.dataset.call) return submit(form, event.submitter);
  const filled = [...new FormData(form)].filter(([, value]) => value);
  go(`${form.getAttribute("action") ?? location.pathname}?${new URLSearchParams(filled)}`);
});

function arrived() {
  for (const form of document.querySelectorAll("[data-on-arrival]")) submit(form, undefined, true);
}
arrived();
document.addEventListener("swarm:shown", ({ detail }) => detail.isNewView && arrived());

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
  if (target.matches("[data-selects]")) {
    for (const box of target.form.elements) if (box.name === target.dataset.selects) box.checked = target.checked;
  }
  if (target.matches("[type=file]")) upload([...target.files]).then(() => (target.value = ""));
});

// When an update slides another button under a resting pointer, a click that was meant for the first does nothing.
let pointer, aimedAt, settling = {};
const underPointer = () => pointer && document.elementFromPoint(...pointer)?.closest("[data-call] button");
// A finger that taps is never seen to move.
for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, ({ clientX: x, clientY: y }) => {
    if (settling.at && Math.hypot(x - settling.at[0], y - settling.at[1]) > TREMOR_PX) settling = {};
    pointer = [x, y];
  });
}
document.addEventListener("swarm:changing", () => (aimedAt = underPointer()));
document.addEventListener("swarm:shown", () => {
  const button = underPointer();
  if (button && button !== aimedAt) settling = { button, at: pointer, until: performance.now() + SETTLE_MS };
});
document.addEventListener("click", (event) => {
  const isEarly = event.detail && settling.button?.contains(event.target) && performance.now() < settling.until;
  const isRepeated = event.detail > 1 && event.target.closest("[data-call] button");
  if (isEarly || isRepeated) event.preventDefault();
});

function base64Of(file) {
  return new Promise((done, failed) => {
    const reader = Object.assign(new FileReader(), { onload: () => done(reader.result.split(",")[1] ?? "") });
    reader.onerror = () => failed(reader.error);
    reader.readAsDataURL(file);
  });
}

async function upload(files) {
  const repository = document.querySelector("[data-drop-into]")?.value;
  for (const file of files) {
    try {
      if (file.size > MAX_FILE_BYTES) throw new Error("It is larger than 7 MB.");
      const { message, link } = await call("/api/task-files", { name: file.name, content: await base64Of(file), repository });
      toast(message, { link });
    } catch (error) {
      toast(`${file.name}: ${error.message}`, { isError: true });
    }
  }
}

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const takesFiles = document.querySelector("[data-drop-into]");
    document.body.classList.toggle("dropping", Boolean(takesFiles) && type === "dragover");
    if (type === "drop") takesFiles ? upload([...event.dataTransfer.files]) : toast("Drop it on the board to make a task.");
  });
}
