// A shortcut clicks the element that names it in data-keys. One in data-item-key acts on the item that has the focus.
import { openPalette } from "./palette.js";

const SEQUENCE_MS = 1500;
let leader = { key: "", at: 0 };

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")].filter((each) => each.checkVisibility());
  const from = items.indexOf(document.activeElement.closest("[data-item]"));
  const next = items[from < 0 ? 0 : Math.max(0, Math.min(items.length - 1, from + step))];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function targetOf(key) {
  const named = (within, attribute, keys) => within?.querySelector(`[${attribute}="${CSS.escape(keys)}"]`);
  const item = document.activeElement.closest("[data-item]");
  if (leader.key === "g" && performance.now() - leader.at < SEQUENCE_MS) return named(document, "data-keys", `g ${key}`);
  if (key === "Enter") return item === document.activeElement ? (named(item, "data-item-key", key) ?? item.querySelector("a")) : null;
  return named(item, "data-item-key", key) ?? named(document, "data-keys", key);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event, hasModifier = event.ctrlKey || event.metaKey;
  if (hasModifier && key === "k") return event.preventDefault(), openPalette();
  if (hasModifier && key === "Enter" && target.closest("dialog")) return target.form?.requestSubmit();
  const isTyping = target.matches("input:not([type=checkbox]), textarea, select");
  if (key === "Escape" && isTyping && !target.closest("dialog")) return target.closest("[data-item]")?.focus() ?? target.blur();
  if (hasModifier || event.altKey || isTyping || document.querySelector("dialog[open]")) return;
  if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
  const element = event.repeat ? null : targetOf(key);
  leader = { key: element ? "" : key, at: performance.now() };
  if (!element) return;
  event.preventDefault();
  element.matches("input[type=text]") ? element.focus() : element.click();
});
