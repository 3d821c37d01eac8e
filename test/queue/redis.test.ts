// Whatever Redis, the network or a worker does, a run gives the local result or ends with status 2 and the cause.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { resolve } from "node:path";
import { pipeline } from "node:stream";
import { createSecureContext, createServer as createTlsServer } from "node:tls";
import { expect, vi } from "vitest";
import { QueueRunner } from "../../src/node/queue/runner.ts";
import { verifyArchive } from "../../src/node.ts";
import { createChain, formatJsonLines } from "../support/records.ts";
import { PREFIX, test, WAIT_OPTIONS } from "./harness.ts";

const SMALL_ARCHIVE = formatJsonLines(createChain(3));
const records = createChain(12_000).map((receipt, index) =>
  index % 3000 === 7 ? { ...receipt, sequence: 0 } : receipt,
);
const LARGE_ARCHIVE = formatJsonLines(records);

const matchQueueError = (cause) => ({
  status: 2,
  stdout: expect.not.stringContaining("summary"),
  stderr: expect.stringMatching(new RegExp(`^receipt-hash: .*${cause}.*\\n$`)),
});

/** Resolves once a run's jobs are queued, behind a worker that is paused. */
async function startStalledRun(fixture, url = fixture.url) {
  fixture.write({ data: LARGE_ARCHIVE });
  const worker = await fixture.startWorker("", url);
  worker.kill("SIGSTOP");
  const running = fixture.verifyOnQueue("data", url);
  await vi.waitUntil(async () => (await fixture.countJobs("wait")) > 10, WAIT_OPTIONS);
  return { worker, running };
}

test("a worker is killed with active jobs, and nothing is lost or counted twice", async ({ fixture }) => {
  await fixture.startRedis();
  const { worker, running } = await startStalledRun(fixture);
  worker.kill("SIGCONT");
  await vi.waitUntil(() => fixture.countJobs("active"), { ...WAIT_OPTIONS, interval: 2 });
  worker.kill("SIGKILL");
  await fixture.startWorker();
  const expected = await fixture.verify("data");
  expect(expected.stdout).toContain('"verified":11996');
  expect(await running).toEqual(expected);
});

test("Redis stops permanently", async ({ fixture }) => {
  await fixture.startRedis();
  const { running, worker } = await startStalledRun(fixture);
  fixture.server.kill("SIGKILL");
  worker.kill("SIGCONT");
  expect(await running).toEqual(matchQueueError("lost the connection to Redis"));
  worker.kill("SIGTERM");
  expect(await once(worker, "exit")).toEqual([0, null]);
});

test("a link so slow that one task takes longer than a job's lock", async ({ fixture }) => {
  await fixture.startRedis();
  fixture.write({ data: formatJsonLines(records.slice(0, 500)) });
  const { url } = await fixture.startProxy({ latencyMs: 100, bytesPerSecond: 60_000 });
  await fixture.startWorker("", url);
  expect(await fixture.verifyOnQueue("data", url)).toEqual(await fixture.verify("data"));
});

test("a connected worker whose ACL denies taking jobs", async ({ fixture }) => {
  await fixture.startRedis();
  await fixture.redis.acl("SETUSER", "worker", "on", ">secret", "~*", "+@all", "-rpoplpush");
  fixture.write({ data: SMALL_ARCHIVE });
  await fixture.startWorker("", fixture.url.replace("//", "//worker:secret@"));
  expect(await fixture.verifyOnQueue("data")).toEqual(matchQueueError("take no jobs"));
});

test("connections that drop mid-run are re-established", async ({ fixture }) => {
  await fixture.startRedis();
  const { url, dropConnections } = await fixture.startProxy();
  const { worker, running } = await startStalledRun(fixture, url);
  worker.kill("SIGCONT");
  await once(running.child.stdout, "data");
  dropConnections();
  expect(await running).toEqual(await fixture.verify("data"));
});

test("an ACL that denies CLIENT, INFO and all keys but the queue's", async ({ fixture }) => {
  await fixture.startRedis();
  await fixture.redis.acl(
    "SETUSER",
    "audit",
    "on",
    ">secret",
    "~bull:receipt-hash-*",
    "+@all",
    "-@dangerous",
    "-client",
  );
  fixture.write({ data: SMALL_ARCHIVE });
  const url = fixture.url.replace("//", "//audit:secret@");
  await fixture.startWorker("", url);
  expect(await fixture.verifyOnQueue("data", url)).toEqual(await fixture.verify("data"));
});

test("a rediss:// server that routes by SNI", async ({ fixture }) => {
  await fixture.startRedis();
  fixture.write({ data: SMALL_ARCHIVE });
  const certificateArgs = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout tls.key -out tls.crt";
  execFileSync("openssl", certificateArgs.split(" "), { cwd: fixture.directory, stdio: "pipe" });
  const [key, cert] = ["tls.key", "tls.crt"].map((name) => readFileSync(fixture.path(name)));
  // Without a server name there is no certificate, so the handshake fails.
  const router = createTlsServer(
    { SNICallback: (_name, done) => done(null, createSecureContext({ key, cert })) },
    (socket) => pipeline(socket, connect(fixture.port, "127.0.0.1"), socket, () => {}),
  );
  await once(router.listen(0, "127.0.0.1"), "listening");
  fixture.cleanups.push(() => router.close());
  fixture.env.NODE_EXTRA_CA_CERTS = fixture.path("tls.crt");
  const url = `rediss://localhost:${router.address().port}`;
  await fixture.startWorker("", url);
  expect(await fixture.verifyOnQueue("data", url)).toEqual(await fixture.verify("data"));
});

test("the only worker is on another database", async ({ fixture }) => {
  await fixture.startRedis();
  fixture.write({ data: SMALL_ARCHIVE });
  await fixture.startWorker("", `${fixture.url}/1`);
  expect(await fixture.verifyOnQueue("data")).toEqual(matchQueueError("no workers are listening"));
  expect([await fixture.countJobs("wait"), await fixture.listStoredRuns()]).toEqual([0, []]);
  expect((await fixture.verifyOnQueue("data", `${fixture.url}/1`)).status).toBe(0);
});

test.for([
  ["is full", ["--maxmemory", "1"], "", "OOM .*maxmemory"],
  ["is a cluster", ["--cluster-enabled", "yes"], "", "Redis Cluster"],
  ["requires a password", ["--requirepass", "secret"], "", "NOAUTH"],
  ["has no such database", [], "/99", "DB index"],
  ["rejects writes", ["--min-replicas-to-write", "1"], "", "NOREPLICAS"],
])("a server that %s is refused by both commands", async ([, flags, database, cause], { fixture }) => {
  await fixture.startRedis(...flags);
  fixture.write({ data: SMALL_ARCHIVE });
  for (const command of ["verify data", "worker"])
    expect(await fixture.run(`${command} --queue ${fixture.url}${database}`)).toEqual(matchQueueError(cause));
});

test.for([
  ["fills up", (redis) => redis.config("SET", "maxmemory", "1"), "OOM .*maxmemory"],
  ["is emptied", (redis) => redis.flushall(), "lost the run's tasks"],
  ["loses only the jobs", async (redis) => redis.del(await redis.keys(`${PREFIX}????????-*`)), "lost the run's tasks"],
])("Redis %s mid-run", async ([, injectFault, cause], { fixture }) => {
  await fixture.startRedis();
  const { running } = await startStalledRun(fixture);
  await injectFault(fixture.redis);
  expect(await running).toEqual(matchQueueError(cause));
});

test("a finished run leaves no records or results", async ({ fixture }) => {
  await fixture.startRedis();
  fixture.write({ data: LARGE_ARCHIVE });
  await fixture.startWorker();
  expect((await fixture.verifyOnQueue("data")).status).toBe(1);
  expect(await fixture.listStoredRuns()).toEqual([]);
  expect(await fixture.countPersistentBytes()).toBeLessThan(50_000);
});

test("after Ctrl-C, the records and the late results all expire", async ({ fixture }) => {
  await fixture.startRedis();
  const { worker, running } = await startStalledRun(fixture);
  running.child.kill("SIGINT");
  await running;
  expect(await fixture.countPersistentBytes()).toBeLessThan(50_000);
  worker.kill("SIGCONT");
  await vi.waitUntil(
    async () => (await fixture.countJobs("wait")) + (await fixture.countJobs("active")) === 0,
    WAIT_OPTIONS,
  );
  expect(await fixture.countPersistentBytes()).toBeLessThan(50_000);
  for (const key of await fixture.listStoredRuns()) expect(await fixture.redis.ttl(key)).toBeLessThanOrEqual(300);
});

test("a signal ends a run that waits for a worker, and its tasks are removed", async ({ fixture }) => {
  await fixture.startRedis();
  const controller = new AbortController();
  const runner = await QueueRunner.open(fixture.url, { keys: [], rules: {} }, [], controller.signal);
  const result = runner.run({ data: Buffer.from("{}"), ends: [2] });
  await vi.waitUntil(() => fixture.countJobs("wait"), WAIT_OPTIONS);
  controller.abort(new Error("enough"));
  await expect(result).rejects.toThrow("enough");
  await runner.close();
  expect([await fixture.countJobs("wait"), await fixture.listStoredRuns()]).toEqual([0, []]);
});

test("an unreachable Redis gives a clear message, without the password", async ({ fixture }) => {
  const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  fixture.cleanups.push(() => server.close());
  await once(server, "listening");
  fixture.write({ data: SMALL_ARCHIVE });
  for (const command of ["verify data", "worker"]) {
    const outcome = await fixture.run(`${command} --queue redis://user:hunter2@127.0.0.1:${server.address().port}`);
    expect(outcome).toEqual(matchQueueError("cannot reach Redis at 127.0.0.1"));
    expect(outcome.stderr).not.toContain("hunter2");
  }
});

test.for(["", "redis://", "http://127.0.0.1", "redis://127.0.0.1/audits"])(
  "%j is not a valid queue URL",
  async (queue, { fixture }) => {
    await expect(verifyArchive([fixture.directory], { queue }).next()).rejects.toMatchObject({
      code: "invalid-argument",
    });
  },
);

test("the oldest ioredis that the package allows", async ({ fixture }) => {
  await fixture.startRedis();
  fixture.write({ data: SMALL_ARCHIVE });
  for (const name of ["dist", "package.json"]) cpSync(name, fixture.path(name), { recursive: true });
  mkdirSync(fixture.path("node_modules"));
  symlinkSync(resolve("node_modules/bullmq"), fixture.path("node_modules/bullmq"));
  symlinkSync(resolve("test/runtimes/tools/node_modules/oldest-ioredis"), fixture.path("node_modules/ioredis"));
  fixture.cli = fixture.path("dist/cli.cjs");
  await fixture.startWorker();
  expect(await fixture.verifyOnQueue("data")).toEqual(await fixture.verify("data"));
});
