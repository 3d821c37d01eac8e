import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { openLedger } from "receipt-hash";
import { folderStore } from "receipt-hash/node";
import { describe, expect, test } from "vitest";
import {
  createNodeJobRunner,
  expectFormat2Sample,
  expectValidLedger,
  KEYS,
  startNodeWriter,
  testStoreContract,
  waitForProgress,
  waitUntil,
} from "../../ledger/contract.ts";
import { createDraft, runScenario } from "../../ledger/scenarios.ts";
import { createChain, createWorkspace, formatJsonLines, ISSUER } from "../../support/records.ts";

const FIRST = "0000000001.jsonl";

function createFixture(segmentBytes = 300_000) {
  const directory = createWorkspace().path("new/ledger");
  const store = (options = {}) => folderStore(directory, { segmentBytes, ...options });
  const open = (options = {}) => openLedger(store(options), { signer: ISSUER.privateKey });
  return {
    directory,
    store,
    open,
    path: (name) => join(directory, name),
    append: async (agent = "a", changes = {}) => (await open()).append({ ...createDraft(0, agent), ...changes }),
    run: (scenario) => runScenario(scenario, store(), KEYS),
    readLines: () => new Response(store().read()).text(),
    ...createNodeJobRunner({ directory }, store),
    startWriter: async () => startNodeWriter({ directory }),
  };
}

describe("the store contract", () => testStoreContract(createFixture));

test("a full disk rolls back the partly written batch", async () => {
  const fixture = createFixture();
  const writer = startNodeWriter({ directory: fixture.directory }, "ulimit -f 200");
  await waitUntil(() => writer.errors.length > 100);
  await writer.kill();
  expect(writer.errors[0]).toMatch(/^store-failed: cannot use the ledger .*file too large/);
  await fixture.append();
  const { receipts } = await expectValidLedger(fixture, writer.acknowledged);
  expect(receipts.length).toBeGreaterThan(64);
  await waitForProgress(await fixture.startWriter());
});

test("a second writer waits for the lock, and times out with a clear error", async () => {
  const fixture = createFixture();
  let release = null;
  const holding = fixture.store().append(
    [],
    () =>
      new Promise((resolve) => {
        release = resolve;
      }),
  );
  await waitUntil(() => release);
  await expect(fixture.open({ lockTimeout: 30 })).rejects.toMatchObject({
    code: "ledger-busy",
    message: expect.stringContaining(`${fixture.directory} for over 30 ms`),
  });
  const waiting = fixture.append();
  release([]);
  expect((await Promise.all([waiting, holding]))[0].sequence).toBe(1);
});

describe("on opening", () => {
  test("a last line torn at any byte is dropped, but one that lacks only its line break is kept", async () => {
    const fixture = createFixture();
    await fixture.append("é");
    await fixture.append("é");
    const original = readFileSync(fixture.path(FIRST));
    const firstEnd = original.indexOf("\n") + 1;
    for (const size of [
      0,
      1,
      17,
      firstEnd - 2,
      firstEnd - 1,
      firstEnd,
      firstEnd + 17,
      original.length - 2,
      original.length - 1,
    ]) {
      writeFileSync(fixture.path(FIRST), original.subarray(0, size));
      const kept = Number(size >= firstEnd - 1) + Number(size >= original.length - 1);
      expect((await fixture.append("é")).sequence).toBe(kept + 1);
      await expectValidLedger(fixture, []);
    }
  });

  test.each(["", '{"agent":{"id":"a"},"dec', "\0\0\0\0"])(
    "a new segment that holds only %j is removed",
    async (text) => {
      const fixture = createFixture(1);
      const { receipt_hash } = await fixture.append();
      writeFileSync(fixture.path("0000000002.jsonl"), text);
      const ledger = await fixture.open();
      expect(readdirSync(fixture.directory)).toEqual([FIRST, "FORMAT", "LOCK"]);
      await expectValidLedger(fixture, [receipt_hash, (await ledger.append(createDraft(0, "a"))).receipt_hash]);
    },
  );

  test.each([
    ["a line that is no receipt", (path) => appendFileSync(path("0000000003.jsonl"), "oops\n"), "at byte"],
    ["a missing segment", (path) => rmSync(path("0000000002.jsonl")), "0000000002.jsonl is missing"],
    ["a missing first segment", (path) => rmSync(path(FIRST)), `${FIRST} is missing`],
    ["a truncated older segment", (path) => truncateSync(path(FIRST), 100), "is truncated"],
    ["a later format", (path) => writeFileSync(path("FORMAT"), "receipt-hash ledger, format 3\n"), "has format 3"],
    [
      "a forged signature",
      (path) => {
        const [second, third] = [2, 3].map((n) => JSON.parse(readFileSync(path(`000000000${n}.jsonl`), "utf8")));
        writeFileSync(path("0000000003.jsonl"), formatJsonLines([{ ...third, signature: second.signature }]));
      },
      "signature",
    ],
  ])("%s is refused, and nothing is changed", async (_title, corrupt, message) => {
    const fixture = createFixture(1);
    for (const _ of [1, 2, 3]) await fixture.append();
    corrupt(fixture.path);
    rmSync(fixture.path("INDEX"));
    const contents = () =>
      readdirSync(fixture.directory)
        .filter((name) => name.endsWith(".jsonl") || name === "FORMAT")
        .map((name) => readFileSync(fixture.path(name), "utf8"));
    const before = contents();
    await expect(fixture.open()).rejects.toMatchObject({
      code: "ledger-damaged",
      message: expect.stringContaining(message),
    });
    expect(contents()).toEqual(before);
  });

  test("receipts from before the ledger are continued once their file is named as a segment", async () => {
    const fixture = createFixture();
    mkdirSync(fixture.directory, { recursive: true });
    const saved = `\ufeff${formatJsonLines(createChain(2)).replaceAll("\n", "\r\n")}\r\n`;
    writeFileSync(fixture.path("receipts.jsonl"), saved);
    await expect(fixture.open()).rejects.toThrow(`name it ${FIRST}`);
    rmSync(fixture.path("receipts.jsonl"));
    writeFileSync(fixture.path(FIRST), saved);
    expect(await fixture.append("agent-1")).toMatchObject({
      sequence: 3,
      previous_hash: createChain(2)[1].receipt_hash,
    });
  });
});

describe("the index", () => {
  async function createIndexedFixture() {
    const fixture = createFixture(1);
    await fixture.append("busy");
    await fixture.append("receipt_hash");
    for (const _ of [1, 2, 3]) await fixture.append("busy", { metadata: { long: "x".repeat(1.5e6) } });
    await fixture.append("busy");
    expect(readdirSync(fixture.directory)).toContain("INDEX");
    await expectValidLedger(fixture, []);
    return fixture;
  }

  test("saves reading old segments, which may then be moved away", async () => {
    const fixture = await createIndexedFixture();
    rmSync(fixture.path(FIRST));
    expect((await fixture.append("receipt_hash")).sequence).toBe(2);
    expect((await fixture.append("busy")).sequence).toBe(6);
  });

  test("does not let a chain start again when its newest receipt was moved away", async () => {
    const fixture = await createIndexedFixture();
    rmSync(fixture.path("0000000002.jsonl"));
    await expect(fixture.append("receipt_hash")).rejects.toThrow('with the newest receipt of "receipt_hash"');
  });

  test("is rebuilt if it is missing, damaged or another ledger's", async () => {
    const [fixture, other] = [await createIndexedFixture(), await createIndexedFixture()];
    const path = fixture.path("INDEX");
    const corruptions = [() => rmSync(path), () => truncateSync(path, 150), () => cpSync(other.path("INDEX"), path)];
    for (const [index, corrupt] of corruptions.entries()) {
      corrupt();
      expect((await fixture.append("receipt_hash")).sequence).toBe(index + 2);
    }
    await expectValidLedger(fixture, []);
  });
});

test("a ledger whose files lose receipts while it is open refuses to fork the chain", async () => {
  const fixture = createFixture();
  const ledger = await fixture.open();
  await ledger.append(createDraft(0));
  const backup = readFileSync(fixture.path(FIRST));
  await ledger.append(createDraft(0));
  writeFileSync(fixture.path(FIRST), backup);
  await expect(ledger.append(createDraft(0))).rejects.toThrow("has lost receipt 2");
  rmSync(fixture.directory, { recursive: true });
  await expect(ledger.append(createDraft(1))).rejects.toMatchObject({ code: "store-failed" });
});

test("a segment that is replaced between two appends is followed, and no file stays open afterwards", async () => {
  const fixture = createFixture();
  const ledger = await fixture.open();
  const hashes = [];
  for (let round = 0; round < 10; round++) {
    hashes.push((await ledger.append(createDraft(0))).receipt_hash);
    cpSync(fixture.path(FIRST), fixture.path("copy"));
    renameSync(fixture.path("copy"), fixture.path(FIRST));
  }
  await expectValidLedger(fixture, hashes);
  const lockFile = statSync(fixture.path("LOCK"));
  const isLockFile = (name) => statSync(`/dev/fd/${name}`, { throwIfNoEntry: false })?.ino === lockFile.ino;
  await waitUntil(() => !readdirSync("/dev/fd").some(isLockFile));
});

test("a directory in format 1 opens, continues and verifies", async () => {
  const fixture = createFixture();
  cpSync("test/fixtures/ledger-v1/folder", fixture.directory, { recursive: true });
  expect((await fixture.append("triage")).sequence).toBe(3);
  await expectValidLedger(fixture, []);
  // Only the index can bridge this gap, so it was understood.
  rmSync(fixture.path(FIRST));
  expect((await fixture.append("billing")).sequence).toBe(2);
});

test("the sample of format 2 opens with its ids, without being rewritten", async () => {
  const fixture = createFixture();
  cpSync("test/fixtures/ledger-v2/directory", fixture.directory, { recursive: true });
  await expectFormat2Sample(fixture.store());
  expect(readFileSync(fixture.path("IDS"))).toEqual(readFileSync("test/fixtures/ledger-v2/directory/IDS"));
});
