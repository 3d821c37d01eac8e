// A directory store under power cuts, failing system calls, moved segments and pruning.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { openLedger } from "receipt-hash";
import { folderStore } from "receipt-hash/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { expectValidLedger } from "../../ledger/contract.ts";
import { createDraft } from "../../ledger/scenarios.ts";
import { createChain, createWorkspace, formatJsonLines, ISSUER } from "../../support/records.ts";

const getSegmentName = (segment) => `${String(segment).padStart(10, "0")}.jsonl`;
const createSystemError = (code) => Object.assign(new Error(`${code}: injected`), { code });

function createFixture(segmentBytes = 1_000_000) {
  const directory = createWorkspace().path("ledger");
  const createStore = () => folderStore(directory, { segmentBytes });
  const open = () => openLedger(createStore(), { signer: ISSUER.privateKey });
  return {
    directory,
    createStore,
    open,
    getPath: (name) => join(directory, typeof name === "number" ? getSegmentName(name) : name),
    readLines: () => new Response(createStore().read()).text(),
    async append(ids, ledger = undefined) {
      const target = ledger ?? (await open());
      const receipts = [];
      for (const id of ids) receipts.push(await target.append({ ...createDraft(0, "a"), id }));
      return receipts;
    },
  };
}

/** Replaces a function of node:fs until the returned function is called, or the test ends. */
function patchFs(name, createReplacement) {
  const original = fs[name];
  const install = (implementation) => {
    fs[name] = implementation;
    syncBuiltinESMExports();
  };
  install(createReplacement(original));
  onTestFinished(() => install(original));
  return () => install(original);
}

describe("a zeroed block", () => {
  const zeroBytes = (path, start, end) => fs.writeFileSync(path, fs.readFileSync(path).fill(0, start, end));

  test.each([0, 500, 2000])("at byte %i of an unacknowledged batch drops the rest of that batch", async (offset) => {
    const fixture = createFixture();
    const acknowledged = await fixture.append("abc");
    const [lock, { size }] = [fs.readFileSync(fixture.getPath("LOCK")), fs.statSync(fixture.getPath(1))];
    await fixture.append("defghi");
    fs.writeFileSync(fixture.getPath("LOCK"), lock);
    zeroBytes(fixture.getPath(1), size + offset, size + offset + 512);
    await fixture.append("defghi");
    const hashes = acknowledged.map(({ receipt_hash }) => receipt_hash);
    expect((await expectValidLedger(fixture, hashes)).receipts).toHaveLength(9);
  });

  test.each([
    [1500, 2012],
    [3000, undefined],
  ])("from byte %i of acknowledged receipts is refused, and nothing is dropped", async (start, end) => {
    const fixture = createFixture();
    await fixture.append("abcd");
    zeroBytes(fixture.getPath(1), start, end);
    const before = fs.readFileSync(fixture.getPath(1));
    await expect(fixture.open()).rejects.toMatchObject({ code: "ledger-damaged" });
    expect(fs.readFileSync(fixture.getPath(1))).toEqual(before);
  });
});

test("bytes whose sync failed are rewritten before the chain continues over them", async () => {
  const fixture = createFixture();
  const ledger = await fixture.open();
  await fixture.append("a", ledger);
  const { size } = fs.statSync(fixture.getPath(1));
  const restores = [
    patchFs("fdatasync", () => (_descriptor, callback) => callback(createSystemError("EIO"))),
    patchFs("ftruncateSync", () => () => {
      throw createSystemError("EIO");
    }),
  ];
  await expect(fixture.append("b", ledger)).rejects.toMatchObject({ code: "store-failed" });
  for (const restore of restores) restore();
  const unsynced = fs.readFileSync(fixture.getPath(1)).subarray(size);
  const writes = [];
  patchFs(
    "writeSync",
    (writeSync) =>
      (...args) =>
        writes.push([args[4], Buffer.from(args[1])]) && writeSync(...args),
  );
  expect((await fixture.append("c"))[0].sequence).toBe(3);
  expect(writes).toContainEqual([size, unsynced]);
});

test("a failed append is rolled back where an O_APPEND descriptor cannot be truncated, as on Windows", async () => {
  const fixture = createFixture();
  const isAppending = new Map();
  patchFs("openSync", (openSync) => (path, flags, ...rest) => {
    const descriptor = openSync(path, flags, ...rest);
    isAppending.set(descriptor, typeof flags === "number" ? flags & fs.constants.O_APPEND : flags?.startsWith("a"));
    return descriptor;
  });
  patchFs("ftruncateSync", (ftruncateSync) => (descriptor, size) => {
    if (isAppending.get(descriptor)) throw createSystemError("EPERM");
    ftruncateSync(descriptor, size);
  });
  await fixture.append("a");
  const restore = patchFs("fdatasync", () => (_descriptor, callback) => callback(createSystemError("ENOSPC")));
  await expect(fixture.append("b")).rejects.toMatchObject({ code: "store-failed" });
  restore();
  expect((await fixture.append("c"))[0].sequence).toBe(2);
});

describe("a segment that is moved away", () => {
  test.each([
    [1, []],
    [1, ["LOCK"]],
    [1, ["INDEX"]],
    [1_000_000, []],
  ])("is refused if it is the newest (segmentBytes %i, also without %j)", async (segmentBytes, deletedNames) => {
    const fixture = createFixture(segmentBytes);
    await fixture.append("abc");
    for (const name of [segmentBytes === 1 ? 3 : 1, ...deletedNames]) fs.rmSync(fixture.getPath(name));
    await expect(fixture.open()).rejects.toMatchObject({ code: "ledger-damaged", message: /is missing/ });
  });

  test("is allowed right after a roll-over, and its ids stay taken", async () => {
    const fixture = createFixture(1);
    await fixture.append("ab");
    fs.rmSync(fixture.getPath(1));
    expect((await fixture.append("c"))[0].sequence).toBe(3);
    await expect(fixture.append("a")).rejects.toMatchObject({ code: "id-pruned" });
  });
});

async function pruneEverything(store) {
  let lastCursor = "";
  for await (const { cursor } of store.readPages()) lastCursor = cursor;
  return store.pruneReceipts(lastCursor, () => "prune");
}

test("pruning keeps a damaged line, which is in no archive", async () => {
  const fixture = createFixture();
  const store = fixture.createStore();
  await fixture.append("abc", await openLedger(store, { signer: ISSUER.privateKey }));
  const lines = fs.readFileSync(fixture.getPath(1), "utf8").split("\n");
  lines[1] = lines[1].replace("{", "[");
  fs.writeFileSync(fixture.getPath(1), lines.join("\n"));
  expect(await pruneEverything(store)).toBe(1);
  expect(fs.readFileSync(fixture.getPath(1), "utf8")).toBe(lines.slice(1).join("\n"));
});

describe("the index of ids", () => {
  const flipLastByte = (path) =>
    fs.writeFileSync(
      path,
      fs.readFileSync(path).map((byte, index, { length }) => (index === length - 1 ? ~byte : byte)),
    );
  test.each([
    ["INDEX is deleted", (getPath) => fs.rmSync(getPath("INDEX"))],
    ["IDS is deleted", (getPath) => fs.rmSync(getPath("IDS"))],
    ["IDS is truncated", (getPath) => fs.truncateSync(getPath("IDS"), 40)],
    ["IDS is corrupt", (getPath) => flipLastByte(getPath("IDS"))],
    ["PRUNED ends in an incomplete line", (getPath) => fs.appendFileSync(getPath("PRUNED"), '["x","sha')],
  ])("is rebuilt from the segments and PRUNED if %s", async (_title, corrupt) => {
    const fixture = createFixture(2000);
    await fixture.append("abcde");
    expect(await pruneEverything(fixture.createStore())).toBe(4);
    const receipts = await fixture.append("fghij");
    corrupt(fixture.getPath);
    expect(await fixture.append("fghij")).toEqual(receipts);
    for (const id of "abcd") await expect(fixture.append(id)).rejects.toMatchObject({ code: "id-pruned" });
  });

  test("is shared by two writers that started without one", async () => {
    const fixture = createFixture(3000);
    const ledgers = [await fixture.open(), await fixture.open()];
    const ids = Array.from({ length: 40 }, (_, index) => `id-${index}`);
    for (const [index, id] of ids.entries()) await fixture.append([id], ledgers[index % 2]);
    for (const ledger of [...ledgers, undefined]) await fixture.append(ids, ledger);
    expect((await expectValidLedger(fixture, [])).receipts).toHaveLength(40);
  });

  test("is built for a format 1 directory, where the first of a repeated id keeps it", async () => {
    const fixture = createFixture();
    fs.mkdirSync(fixture.directory);
    fs.writeFileSync(fixture.getPath("FORMAT"), "receipt-hash ledger, format 1\n");
    const chain = createChain(3, () => ({ id: "repeated" }));
    fs.writeFileSync(fixture.getPath(1), formatJsonLines(chain));
    expect(await (await fixture.open()).getReceipt("repeated")).toEqual(chain[0]);
    expect(fs.readFileSync(fixture.getPath("FORMAT"), "utf8")).toBe("receipt-hash ledger, format 2\n");
  });
});

test.each([1, 2, 3, 4, 5])(
  "pruning that fails at rename %i loses no id, and finishes when run again",
  async (failAt) => {
    const fixture = createFixture(2000);
    const bystander = await fixture.open();
    await fixture.append("abcdef", bystander);
    let renameCount = 0;
    const restore = patchFs("renameSync", (renameSync) => (...args) => {
      if (++renameCount >= failAt) throw createSystemError("EIO");
      renameSync(...args);
    });
    await expect(pruneEverything(fixture.createStore())).rejects.toMatchObject({ code: "store-failed" });
    restore();
    await pruneEverything(fixture.createStore());
    for (const id of "abcde") await expect(fixture.append(id, bystander)).rejects.toMatchObject({ code: "id-pruned" });
    expect((await fixture.append("fg", bystander)).map(({ sequence }) => sequence)).toEqual([6, 7]);
    expect((await fixture.readLines()).match(/\n/g)).toHaveLength(2);
  },
);

test("a cursor into receipts that a restored copy lacks starts again, and prunes nothing", async () => {
  const fixture = createFixture();
  await fixture.append("ab");
  const [backup, store] = [fs.readFileSync(fixture.getPath(1)), fixture.createStore()];
  await fixture.append("c");
  const [{ cursor }] = [(await store.readPages().next()).value];
  fs.writeFileSync(fixture.getPath(1), backup);
  await fixture.append("de");
  expect((await fixture.createStore().readPages(cursor).next()).value.texts).toHaveLength(4);
  expect(await fixture.createStore().pruneReceipts(cursor, () => "prune")).toBe(0);
});

test("read() of a mistyped directory is an error, and creates nothing", async () => {
  const fixture = createFixture();
  await expect(fixture.readLines()).rejects.toThrow("does not exist");
  expect(fs.existsSync(fixture.directory)).toBe(false);
});
