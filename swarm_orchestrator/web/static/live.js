// The page follows the database: when something changes, the view is fetched again and merged into place.
import { morph } from "./morph.js";

const PAUSE_MS = 30, SLOW_PAUSE_MS = 3000, CLOCK_MS = 20_000;
const tabs = new BroadcastChannel("swarm");
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
let visit = 0, arrival, leaving = new AbortController(), isStale = false, isRefreshing = false, wake = () => {};

function connected(state) {
  document.documentElement.dataset.connection = state;
}

async function fetched(address) {
  try {
    const response = await fetch(address, { signal: leaving.signal });
    connected(response.status === 401 ? "locked" : "live");
    if (response.status !== 401) return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch (error) {
    if (error.name !== "AbortError") connected("lost");
  }
}

function show(page, isNewView) {
  if (!page?.getElementById("view")) return;
  if (document.title !== page.title) document.title = page.title;
  if (isNewView) document.getElementById("view").replaceChildren();
  document.dispatchEvent(new Event("swarm:changing"));
  for (const id of ["icon", "side", "view", "shared"]) morph(document.getElementById(id), page.getElementById(id));
  document.dispatchEvent(new CustomEvent("swarm:shown", { detail: { isNewView } }));
}

async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  try {
    while (isStale) {
      await arrival;
      isStale = false;
      const during = visit, start = performance.now(), page = await fetched(location.href);
      if (during === visit) show(page, false);
      // However busy the fleet is, the page leaves the machine time for it.
      const isSlow = document.hidden || "slow" in document.getElementById("view").dataset;
      const pause = Math.max(isSlow ? SLOW_PAUSE_MS : PAUSE_MS, performance.now() - start);
      await Promise.race([sleep(pause), new Promise((done) => (wake = done))]);
    }
  } finally {
    isRefreshing = false;
  }
}

export function refreshNow() {
  wake();
  refresh();
}

async function arrive(address, isNewView) {
  leaving.abort();
  leaving = new AbortController();
  const during = ++visit, page = await fetched(address);
  if (during !== visit) return;
  // Filters show what the address says.
  for (const form of document.querySelectorAll("form:not([data-call])")) form.reset();
  show(page, isNewView);
  if (isNewView) scrollTo(0, 0);
  setTimeout(wake, PAUSE_MS);
}

export function go(address) {
  const target = new URL(address, location.href), isNewView = target.pathname !== location.pathname;
  if (target.href !== location.href) history.pushState(null, "", target);
  return (arrival = arrive(target, isNewView));
}

async function notify({ id, data }) {
  if (window.Notification?.permission !== "granted") return;
  const options = { body: data.message ?? "", tag: `swarm-${id}`, icon: "/static/icon.svg" };
  (await navigator.serviceWorker.ready).showNotification(data.title ?? "Swarm", options);
}

/** A browser allows six connections to one server, so one tab listens for all of them. */
function listen() {
  const changed = () => (tabs.postMessage("changed"), refresh());
  return new Promise((giveUp) => {
    const source = new EventSource("/api/stream?kind=notice");
    source.addEventListener("changed", changed);
    source.onmessage = (message) => notify(JSON.parse(message.data));
    source.onerror = () => {
      changed();
      if (source.readyState === EventSource.CLOSED) giveUp();
    };
  });
}

export function follow() {
  tabs.onmessage = refresh;
  refresh();
  addEventListener("popstate", () => (arrival = arrive(location.href, true)));
  document.addEventListener("visibilitychange", () => document.hidden || refreshNow());
  // Ages move, and a process can end, with no event.
  setInterval(() => document.hidden || refresh(), CLOCK_MS);
  navigator.locks.request("swarm-stream", async () => {
    for (;;) await listen().then(() => sleep(2000));
  });
}
