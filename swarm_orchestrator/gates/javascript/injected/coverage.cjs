// Which watched lines have run since the last look, by V8's own block counters.
"use strict";
const { Session } = require("node:inspector");
const path = require("node:path");
const { job, note, place } = require("./job.cjs");
const { asPath, positions } = require("./source_map.cjs");

const watched = new Map();
job.watch.forEach(([file, line], slot) => {
  const full = path.join(job.root, file);
  watched.set(full, (watched.get(full) ?? new Map()).set(line, slot));
});
const scripts = new Map();
let session;

function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

function start() {
  if (session || !watched.size) return;
  const fresh = new Session();
  fresh.connect();
  session = fresh;
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

// Counters keep every script alive, which a process that runs file after file cannot afford.
function stop() {
  session?.disconnect();
  session = undefined;
}

function learn(fresh) {
  ask("Debugger.enable");
  for (const { scriptId, file } of fresh) {
    const found = positions(file, ask("Debugger.getScriptSource", { scriptId })?.scriptSource ?? "", watched);
    scripts.set(scriptId, found ?? []);
    if (!found) note("blind", { file: place(file) });
  }
  ask("Debugger.disable");
}

function hasRun(functions, offset) {
  let innermost;
  for (const { ranges } of functions) {
    for (const range of ranges) {
      const size = range.endOffset - range.startOffset;
      const holdsIt = range.startOffset <= offset && offset < range.endOffset;
      if (holdsIt && (!innermost || size <= innermost.size)) innermost = { size, count: range.count };
    }
  }
  return innermost?.count > 0;
}

function take() {
  const ran = session ? (ask("Profiler.takePreciseCoverage")?.result ?? []) : [];
  const fresh = [];
  for (const { scriptId, url } of ran.filter((script) => !scripts.has(script.scriptId))) {
    const file = /^(file:\/\/)?\//.test(url) && !url.includes("/node_modules/") ? asPath(url) : "";
    scripts.set(scriptId, []);
    if (file.startsWith(job.root + path.sep)) fresh.push({ scriptId, file });
    else if (file.startsWith(job.origin + path.sep) && !file.startsWith(__dirname)) note("foreign", { file });
  }
  if (fresh.length) learn(fresh);
  const slots = new Set();
  for (const { scriptId, functions } of ran) {
    for (const [offset, slot] of scripts.get(scriptId)) {
      if (!slots.has(slot) && hasRun(functions, offset)) slots.add(slot);
    }
  }
  return [...slots];
}

module.exports = { start, stop, take };
