// Lets Swarm be installed as an app. It keeps no copy of anything.
const OFFLINE = `<!doctype html><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<meta http-equiv="refresh" content="3"><title>Swarm</title><body style="font: 16px system-ui; margin: 20vh 2rem; text-align: center">
<h1>Swarm's server is not running</h1><p>Your runs and terminals go on without it. Start it again with <code>swarm ui</code>.`;

addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil(registration.navigationPreload.enable()));

addEventListener("fetch", (event) => {
  if (event.request.destination !== "document") return;
  const offline = () => new Response(OFFLINE, { status: 503, headers: { "Content-Type": "text/html; charset=utf-8" } });
  event.respondWith(event.preloadResponse.then((response) => response ?? fetch(event.request)).catch(offline));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  const open = clients.matchAll({ type: "window", includeUncontrolled: true });
  event.waitUntil(open.then((all) => all.find((each) => each.frameType !== "nested")?.focus() ?? clients.openWindow("/")));
});
