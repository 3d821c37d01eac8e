// Real servers, workers and runs, on loopback. Each test starts its own, so they can run side by side.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Transform } from "node:stream";
import { Redis } from "ioredis";
import { test as base } from "vitest";
import { CLI, ISSUER } from "../support/records.ts";

export const PREFIX = "bull:receipt-hash-v3:";
export const WAIT_OPTIONS = { timeout: 60_000, interval: 20 };

async function listenOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

async function findFreePort() {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await once(server.close(), "close");
  return port;
}

/** Resolves once a process has printed this, and rejects with its output if it ends first. */
function waitForOutput(child, stream, expectedText) {
  let output = "";
  return new Promise((resolve, reject) => {
    stream.on("data", (chunk) => {
      output += chunk;
      if (output.includes(expectedText)) resolve(child);
    });
    child.on("error", reject).on("close", () => reject(new Error(output)));
  });
}

class QueueFixture {
  directory = mkdtempSync(join(tmpdir(), "receipt-hash-"));
  cleanups = [];
  cli = CLI;
  /** The environment of child processes. */
  env = { ...process.env };

  path = (name) => join(this.directory, name);

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content);
    }
  }

  spawn(command, args) {
    const child = spawn(command, args, { cwd: this.directory, env: this.env });
    this.cleanups.push(() => child.kill("SIGKILL"));
    return child;
  }

  /** Sets `url`, `redis` and `server`. */
  async startRedis(...flags) {
    this.port = await findFreePort();
    const cluster = ["--cluster-port", `${await findFreePort()}`];
    const server = this.spawn("redis-server", [
      "--bind",
      "127.0.0.1",
      "--port",
      `${this.port}`,
      "--save",
      "",
      ...cluster,
      ...flags,
    ]);
    this.server = await waitForOutput(server, server.stdout, "Ready to accept connections");
    this.url = `redis://127.0.0.1:${this.port}`;
    this.redis = new Redis(this.url).on("error", () => {});
    this.cleanups.push(() => this.redis.disconnect());
  }

  startWorker(flags = "", url = this.url) {
    const worker = this.spawn(process.execPath, [
      this.cli,
      ...`worker --queue ${url} --jobs 1 ${flags}`.trim().split(" "),
    ]);
    return waitForOutput(worker, worker.stderr, "the worker is ready");
  }

  /** The promise has the process as `child`. */
  run(args) {
    let child: ChildProcess | undefined;
    const outcome = new Promise((resolve) => {
      const options = { cwd: this.directory, env: this.env, maxBuffer: 2 ** 28 };
      child = execFile(process.execPath, [this.cli, ...args.split(" ")], options, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? error?.signal ?? 0, stdout, stderr }),
      );
    });
    this.cleanups.push(() => child.kill("SIGKILL"));
    return Object.assign(outcome, { child });
  }

  verify = (args) => this.run(`verify ${args} --public-key issuer.pub --json`);
  verifyOnQueue = (args, url = this.url) => this.verify(`${args} --queue ${url}`);

  /** A TCP proxy to Redis with added latency and limited bandwidth. `dropConnections` drops its connections. */
  async startProxy({ latencyMs = 0, bytesPerSecond = Number.POSITIVE_INFINITY } = {}) {
    const sockets = [];
    const createDelayTransform = () =>
      new Transform({
        transform: (chunk, _, done) =>
          setTimeout(() => done(null, chunk), latencyMs + (1000 * chunk.length) / bytesPerSecond),
      });
    const server = createServer((clientSocket) => {
      const serverSocket = connect(this.port, "127.0.0.1");
      sockets.push(clientSocket, serverSocket);
      clientSocket
        .on("error", () => serverSocket.destroy())
        .pipe(createDelayTransform())
        .pipe(serverSocket);
      serverSocket
        .on("error", () => clientSocket.destroy())
        .pipe(createDelayTransform())
        .pipe(clientSocket);
    });
    const dropConnections = () => {
      for (const socket of sockets.splice(0)) socket.destroy();
    };
    this.cleanups.push(dropConnections, () => server.close());
    return { url: `redis://127.0.0.1:${await listenOnLoopback(server)}`, dropConnections };
  }

  /** The bytes that Redis holds under keys that never expire. */
  async countPersistentBytes() {
    let bytes = 0;
    for (const key of await this.redis.keys("*"))
      if ((await this.redis.ttl(key)) === -1) bytes += await this.redis.memory("USAGE", key, "SAMPLES", 0);
    return bytes;
  }

  listStoredRuns = () => this.redis.keys(`${PREFIX}run:*`);
  countJobs = (state) => this.redis.llen(PREFIX + state);
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  async fixture({}, use) {
    const fixture = new QueueFixture();
    fixture.write({ "issuer.pub": ISSUER.publicPem });
    await use(fixture);
    for (const cleanup of fixture.cleanups.reverse()) await cleanup();
    rmSync(fixture.directory, { recursive: true, force: true });
  },
}).concurrent;
