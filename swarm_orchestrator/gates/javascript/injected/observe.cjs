// Loaded by NODE_OPTIONS into every process, to see what runs outside the tests' own: a program that they start.
"use strict";
const { isMainThread } = require("node:worker_threads");

// Tests may start a process with other variables, or outlive the job.
if (process.env.SWARM_JOB && require("node:fs").existsSync(process.env.SWARM_JOB)) {
  const { job, note } = require("./job.cjs");
  const program = process.argv[1] ?? "";
  const isTooling = isMainThread && (program.includes("/node_modules/") || program.startsWith(__dirname));
  // Under a known runner, the processes that run tests watch themselves.
  if (!job.runner || (isMainThread && !isTooling && !process.env.SWARM_CHANNEL_FD)) {
    const coverage = require("./coverage.cjs");
    const flush = () => note("child", { reached: coverage.take() });
    try {
      coverage.start();
    } catch {
      // The first process of `node --test` has no inspector. It only starts those that run the tests.
    }
    process.on("exit", flush);
    if (process.send && isMainThread) {
      // This is how a pool ends its workers.
      process.once("SIGTERM", () => {
        flush();
        if (!process.listenerCount("SIGTERM")) process.kill(process.pid, "SIGTERM");
      });
    }
  }
}
