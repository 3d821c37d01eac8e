// The Durable Object store in the real workerd, with its SQLite on disk.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectValidLedger, KEYS, testStoreContract } from "../ledger/contract.ts";
import { computeSha256 } from "../support/common.ts";
import { createWorkspace } from "../support/records.ts";
import { Project } from "./harness.ts";
import { startWorkerd } from "./workerd.ts";

const project = new Project();
let worker: Awaited<ReturnType<typeof startWorkerd>>;
let objects = 0;

beforeAll(async () => {
  project.add("worker.js", "test/runtimes/ledger-worker.ts");
  const settings = 'bindings = [(name = "SUBJECT", durableObjectNamespace = "Subject")]';
  worker = await startWorkerd(project, ["worker.js"], { settings, durableClass: "Subject" });
});
afterAll(async () => {
  await worker?.stop();
  project.remove();
});

function createFixture() {
  const name = `object-${++objects}`;
  const call = async (action, argument, { url } = worker) => {
    const body = JSON.stringify({ keys: KEYS, ...argument });
    return (await fetch(`${url}/${name}/${action}`, { method: "POST", body })).json();
  };
  return {
    call,
    run: (scenario) => call("run", { scenario }),
    readLines: async () => (await fetch(`${worker.url}/${name}/lines`)).text(),
    async runJob(job) {
      const body = JSON.stringify({ keys: KEYS, job });
      const response = await fetch(`${worker.url}/${name}/runJob`, { method: "POST", body });
      if (response.ok) expect(await response.json()).toBe(true);
      return response.ok;
    },
    async exportContent() {
      const files = (await call("listContent", {})).map(([key, bytes]) => [`content/${key}`, Buffer.from(bytes)]);
      return createWorkspace(Object.fromEntries(files)).path("content");
    },
    async startWriter() {
      const [running, acknowledged] = [worker, []];
      const keepAppending = async () => {
        for (;;) acknowledged.push(...(await call("append", { count: 8 }, running)).map((each) => each.receipt_hash));
      };
      const ended = Promise.allSettled([1, 2, 3, 4].map(keepAppending));
      const kill = async () => {
        await Promise.all([running.stop(), ended]);
        worker = await running.restart();
      };
      return { acknowledged, signal: running.signal, kill };
    },
  };
}

describe("the store contract", () => testStoreContract(createFixture, { isMultiProcess: false }));

test("a database that fills stores none of the batch, and the chain continues afterwards", async () => {
  const fixture = createFixture();
  await fixture.call("append", {});
  const sql = `CREATE TRIGGER no_space BEFORE INSERT ON receipt_ledger WHEN NEW.sequence = 2
    BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END`;
  await fixture.call("execute", { sql });
  expect(await fixture.call("append", {})).toMatchObject({ code: "store-failed", message: /disk is full/ });
  await fixture.call("execute", { sql: "DROP TRIGGER no_space" });
  expect(await fixture.call("append", {})).toMatchObject([{ sequence: 2 }]);
  await expectValidLedger(fixture, []);
});

test("a receipt that a row cannot hold is refused alone", async () => {
  const fixture = createFixture();
  expect(await fixture.call("append", { length: 1e6 })).toMatchObject({ code: "too-large" });
  expect(await fixture.call("append", { length: 997_000 })).toMatchObject([{ sequence: 1 }]);
});

test("a table in format 1 opens, continues and verifies; a later format is refused", async () => {
  const fixture = createFixture();
  await fixture.call("execute", { sql: readFileSync("test/fixtures/ledger-v1/durable-object.sql", "utf8").trim() });
  expect(await fixture.call("append", { agent: "triage" })).toMatchObject([{ sequence: 3 }]);
  await expectValidLedger(fixture, []);
  await fixture.call("execute", { sql: "UPDATE receipt_ledger SET format = 3 WHERE sequence = 3" });
  expect((await fixture.call("append", { agent: "triage" })).message).toContain("has format 3");
});

test("ids that an earlier release appended during a rollback are indexed", async () => {
  const fixture = createFixture();
  await fixture.call("appendIds", { ids: ["before", "during"] });
  const sql =
    "UPDATE receipt_ledger SET format = 1 WHERE sequence = 2; DELETE FROM receipt_ledger_ids WHERE id = 'during'";
  await fixture.call("execute", { sql });
  expect(await fixture.call("appendIds", { ids: ["before", "during", "after"] })).toEqual([1, 2, 3]);
});

test("the sample of format 2 opens with its ids", async () => {
  const fixture = createFixture();
  await fixture.call("execute", { sql: readFileSync("test/fixtures/ledger-v2/durable-object.sql", "utf8").trim() });
  expect(await fixture.call("appendIds", { ids: ["claim-1", "claim-2", "claim-4"] })).toEqual(["id-pruned", 2, 4]);
  expect(await fixture.call("getArchiveState", {})).toBe("sample");
});

test.each([1e5, 5e6])("sealing hashes large content of each form with the host's SHA-256 (%i)", async (length) => {
  const text = "e\u0301".repeat(length);
  expect(await createFixture().call("hashLarge", { text })).toEqual({
    digests: [text.normalize(), text, JSON.stringify({ text }), text].map((each) => computeSha256(each)),
    hostCalls: 4,
    refusal: expect.stringContaining("has been read from already"),
  });
});
