import "./actions.js";
import "./keys.js";
import { follow, go } from "./live.js";
import { openPalette } from "./palette.js";

const root = document.documentElement;

const COMMANDS = {
  palette: openPalette,
  close: (button) => button.closest("dialog").close(),
  open: (button) => document.getElementById(button.dataset.dialog).showModal(),
  theme() {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  },
  async notify() {
    root.dataset.notifications = await Notification.requestPermission();
  },
};

document.addEventListener("click", (event) => {
  const { target } = event, button = target.closest("[data-do]"), link = target.closest("a[href]");
  if (button) return COMMANDS[button.dataset.do](button);
  if (target.matches("#palette, #help")) return target.close();
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (link && isPlain && link.origin === location.origin && !link.matches("[target], [download]")) {
    event.preventDefault();
    go(link.href);
  }
});

document.addEventListener("swarm:shown", ({ detail }) => {
  if (detail.isNewView) document.querySelector("#view [autofocus]:not(dialog *)")?.focus();
});

root.dataset.notifications = window.Notification?.permission ?? "denied";
navigator.serviceWorker?.register("/worker.js").catch(() => {});
follow();

// `close` does not bubble. Text that was cancelled must not go out with a later Save.
document.addEventListener("close", ({ target }) => target.id === "edit" && target.querySelector("form").reset(), true);
