// The command palette offers whatever on the page is marked data-command, and a search for what was typed.
import { go } from "./live.js";

const MOST = 12;
const palette = document.getElementById("palette");
const [field, list] = [palette.querySelector("input"), palette.querySelector("ul")];
let offered = [], chosen = 0;

function commands(typed) {
  const words = typed.toLowerCase().split(/\s+/), all = new Map();
  for (const each of document.querySelectorAll("[data-command]")) {
    const label = each.dataset.command;
    if (words.every((word) => label.toLowerCase().includes(word))) {
      all.set(label, { label, keys: each.dataset.keys, run: () => each.click() });
    }
  }
  const found = [...all.values()].sort((a, b) => Boolean(b.keys) - Boolean(a.keys));
  const search = { label: `Search for “${typed}”`, run: () => go(`/search?${new URLSearchParams({ q: typed })}`) };
  return typed ? [...found.slice(0, MOST), search] : found;
}

function draw() {
  list.replaceChildren(
    ...offered.map(({ label, keys, run }, number) => {
      const item = Object.assign(document.createElement("li"), { id: `command-${number}`, role: "option" });
      item.ariaSelected = number === chosen;
      item.append(Object.assign(document.createElement("span"), { textContent: label }));
      for (const key of keys?.split(" ") ?? []) item.append(Object.assign(document.createElement("kbd"), { textContent: key }));
      item.onclick = () => (palette.close(), run());
      return item;
    }),
  );
  field.setAttribute("aria-activedescendant", `command-${chosen}`);
  list.children[chosen]?.scrollIntoView({ block: "nearest" });
}

field.oninput = () => {
  [offered, chosen] = [commands(field.value.trim()), 0];
  draw();
};

field.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step && event.key !== "Enter") return;
  event.preventDefault();
  if (!step) return list.children[chosen]?.click();
  chosen = (chosen + step + offered.length) % offered.length;
  draw();
};

export function openPalette() {
  field.value = "";
  palette.showModal();
  field.oninput();
}
