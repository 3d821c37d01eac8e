import { afterAll, expect, test } from "vitest";
import { createInclusionProof, restoreLedger } from "../../../src/index.ts";
import { toText, toUtf8 } from "../../support/common.ts";
import { createMemoryBucket } from "../../support/memory-bucket.ts";
import { createKeyFromSeed } from "../../support/records.ts";
import { startTimestampAuthority } from "../../support/timestamp-authority.ts";
import { createMemoryStore, expectConsistentLog, listLoggedIds, ORIGIN, runArchive } from "./harness.ts";

const authority = await startTimestampAuthority();
afterAll(() => authority.close());

const FIRST_SEGMENT = "receipts/0000000000000000.jsonl";
const FAR_FUTURE = new Date("2100-01-01");
const copyBucket = ({ objects }) => createMemoryBucket({ files: Object.fromEntries(objects) });
const listStoredIds = (store) => store.listReceipts().map(({ id }) => id);
const expectRejection = (promise, code, message) =>
  expect(promise).rejects.toMatchObject({ code, message: expect.stringMatching(message) });

async function createArchivedLedger(...runs) {
  const [store, bucket] = [createMemoryStore(), createMemoryBucket()];
  for (const agents of runs) await runArchive(store.addReceipts(agents), bucket);
  return { store, bucket };
}

test("each run adds the new receipts, and one with none writes nothing", async () => {
  const { store, bucket } = await createArchivedLedger("", "aba");
  const result = await runArchive(store.addReceipts("cb".repeat(200)), bucket);
  expect(result).toEqual({ checkpoint: toText(bucket.objects.get("checkpoint")), treeSize: 403, addedCount: 400 });
  expect(listLoggedIds(bucket)).toEqual(listStoredIds(store));
  expectConsistentLog(bucket.objects);

  bucket.requests.length = 0;
  expect(await runArchive(store, bucket)).toEqual({ ...result, addedCount: 0 });
  expect(bucket.requests.filter((request) => !request.startsWith("get"))).toEqual([]);
});

test("maxReceipts ends a run at a segment's end, and only the last run is timestamped", async () => {
  const store = createMemoryStore().addReceipts("a".repeat(250), { metadata: { padding: "x".repeat(40_000) } });
  const bucket = createMemoryBucket();
  const counts = [];
  do counts.push((await runArchive(store, bucket, { maxReceipts: 60, tsaUrl: authority.url })).addedCount);
  while (counts.at(-1) >= 60);
  expect(counts).toEqual([100, 100, 50]);
  expect([...bucket.objects.keys()].filter((key) => key.endsWith(".tsr"))).toEqual(["checkpoints/250.tsr"]);
});

test.each([
  ["edited", (text) => [text.replace("review", "denial")], /"a3" does not verify: the receipt has changed/],
  ["badly signed", (text) => [text.replace(/"value":"..../, '"value":"AAAA')], /"a3" does not verify: the signature/],
  ["missing", () => [], /predecessor of receipt "a4" \(sequence 4\) is missing/],
  ["truncated", (text) => [text.slice(0, 50)], /the line .* does not verify/],
])("a chain whose receipt is %s is skipped, is not pruned, and resumes once repaired", async (_, damage, cause) => {
  const { store, bucket } = await createArchivedLedger("ab");
  const intactTexts = [...store.addReceipts("aabab").texts];
  store.texts.splice(3, 1, damage(store.texts[3])[0] ?? null);
  await expectRejection(runArchive(store, bucket, { pruneBefore: FAR_FUTURE }), "archive-incomplete", cause);
  expect(listLoggedIds(bucket)).toEqual(["a1", "b1", "a2", "b2", "b3"]);
  expect(store.texts.filter((text) => /"id":"a[124]"/.test(text))).toHaveLength(3);

  store.texts[3] = intactTexts[3];
  expect(await runArchive(store, bucket)).toMatchObject({ treeSize: 7, addedCount: 2 });
  expectConsistentLog(bucket.objects);
});

test.each([1, 3, 5])(
  "a store that forked from its backup by %i receipts is reported, and not pruned",
  async (count) => {
    const { store, bucket } = await createArchivedLedger("ab");
    const backup = createMemoryStore(store);
    await runArchive(store.addReceipts("aaa"), bucket);
    backup.addReceipts(`${"a".repeat(count)}b`, { idPrefix: "fork-" });
    const run = runArchive(backup, bucket, { pruneBefore: FAR_FUTURE });
    await expectRejection(run, "archive-incomplete", /agent "a" was skipped: it has diverged/);
    expect(listLoggedIds(bucket)).toEqual(["a1", "b1", "a2", "a3", "a4", "fork-b2"]);
    expect(listStoredIds(backup).filter((id) => id.startsWith("fork-a"))).toHaveLength(count);
  },
);

test("an outdated store that has not diverged is no problem, and is restored", async () => {
  const { store, bucket } = await createArchivedLedger("ab");
  const backup = createMemoryStore(store.addReceipts("a"));
  await runArchive(store.addReceipts("aab"), bucket);
  expect(await runArchive(backup, bucket)).toMatchObject({ treeSize: 6, addedCount: 0 });
  for (const restored of [backup, createMemoryStore()]) {
    await restoreLedger(restored, bucket);
    expect(restored.texts).toEqual(store.texts);
    await expectRejection(runArchive(restored, createMemoryBucket()), "archive-mismatch", /does not extend/);
    expect(await runArchive(restored.addReceipts("a"), copyBucket(bucket))).toMatchObject({ addedCount: 1 });
  }
});

test("a bucket that is empty, outdated or of another log is refused, and is not written to", async () => {
  const { store, bucket } = await createArchivedLedger("ab");
  const outdated = copyBucket(bucket);
  await runArchive(store.addReceipts("a"), bucket);
  const { bucket: other } = await createArchivedLedger("cccc");
  store.addReceipts("b");
  for (const candidate of [createMemoryBucket(), outdated, other]) {
    const before = new Map(candidate.objects);
    await expectRejection(runArchive(store, candidate), "archive-mismatch", /does not extend .* has size 3/);
    expect(candidate.objects).toEqual(before);
  }
  await expectRejection(runArchive(store, bucket, { origin: "other" }), "archive-mismatch", `origin "${ORIGIN}"`);
});

test.each([
  ["index/", /^index\//],
  ["an index run", /^index\/ids\//],
  ["tile/", /^tile\//],
  ["the checkpoint", /^checkpoint$/],
])("%s is rebuilt after it was deleted", async (_, pattern) => {
  const [store, bucket] = [createMemoryStore().addReceipts("ab".repeat(150)), createMemoryBucket()];
  await runArchive(store, bucket, { tsaUrl: authority.url });
  const before = new Map(bucket.objects);
  for (const key of before.keys()) if (pattern.test(key)) bucket.objects.delete(key);
  await runArchive(store, bucket);
  expect(bucket.objects).toEqual(before);
});

test("after a key rotation the newest checkpoint is signed again", async () => {
  const { store, bucket } = await createArchivedLedger("ab");
  const before = toText(bucket.objects.get("checkpoint"));
  const { checkpoint } = await runArchive(store, bucket, { key: createKeyFromSeed(9) });
  expect(checkpoint.slice(0, before.length)).toBe(before);
  expect(checkpoint.slice(before.length)).toMatch(/^— example\.com\/receipts \S+\n$/);
  expect(["checkpoint", "checkpoints/2"].map((key) => toText(bucket.objects.get(key)))).toEqual([
    checkpoint,
    checkpoint,
  ]);
});

test("an outage of the authority leaves a published checkpoint, whose token the next run gets", async () => {
  const [store, bucket] = [createMemoryStore().addReceipts("ab"), createMemoryBucket()];
  authority.isAvailable = false;
  await expectRejection(runArchive(store, bucket, { tsaUrl: authority.url }), "archive-incomplete", /status 503/);
  expect(bucket.objects.has("checkpoint")).toBe(true);
  authority.isAvailable = true;
  await runArchive(store, bucket, { tsaUrl: authority.url });
  expect(bucket.objects.has("checkpoints/2.tsr")).toBe(true);
});

test("pruning removes the receipts before the date, and every chain continues", async () => {
  const { store, bucket } = await createArchivedLedger("aab", "aa");
  // A receipt's timestamp is its sequence number in hours.
  await runArchive(store, bucket, { pruneBefore: new Date("2026-01-01T03:00Z") });
  expect(listStoredIds(store)).toEqual(["b1", "a3", "a4"]);
  await runArchive(store.addReceipts("ab"), bucket, { pruneBefore: FAR_FUTURE });
  expect(listStoredIds(store)).toEqual(["a5", "b2"]);
  expectConsistentLog(bucket.objects);
});

test.each([
  ["lost", () => undefined],
  ["emptied", () => "\n"],
  ["truncated", (text) => text.slice(0, text.indexOf("\n") + 1)],
  ["edited", (text) => text.replace("review", "denial")],
  ["reordered", (text) => text.trim().split("\n").reverse().join("\n")],
])("nothing is pruned, restored or proved from a segment that was %s", async (_, damage) => {
  const { store, bucket } = await createArchivedLedger("abc", "abc");
  const damaged = damage(toText(bucket.objects.get(FIRST_SEGMENT)));
  if (damaged) bucket.objects.set(FIRST_SEGMENT, toUtf8(damaged));
  else bucket.objects.delete(FIRST_SEGMENT);
  const emptyStore = createMemoryStore();
  await expectRejection(runArchive(store, bucket, { pruneBefore: FAR_FUTURE }), "archive-mismatch", /./);
  await expectRejection(restoreLedger(emptyStore, bucket), "archive-mismatch", /./);
  await expect(Promise.all(["a1", "c1"].map((id) => createInclusionProof(bucket, id)))).rejects.toThrow();
  expect([store.listReceipts().length, emptyStore.texts.length]).toEqual([6, 0]);
});

test("a segment that changes between its verification and its import is not restored", async () => {
  const { bucket } = await createArchivedLedger("abc");
  const store = createMemoryStore();
  store.setArchiveState = async () =>
    bucket.objects.set(FIRST_SEGMENT, toUtf8(toText(bucket.objects.get(FIRST_SEGMENT)).replace("review", "denial")));
  await expectRejection(restoreLedger(store, bucket), "archive-mismatch", /changed after it was verified/);
  expect(store.texts).toEqual([]);
});

test.each([
  [{ origin: "a b" }, /origin must be/],
  [{ tsaUrl: "ftp://user:secret@host" }, /^tsaUrl must be an http:\/\/ or https:\/\/ URL$/],
  [{ pruneBefore: "2027-01-01" }, /pruneBefore must be a valid Date/],
  [{ prune: true }, /"prune"/],
])("the options %j are refused", async (options, message) => {
  await expectRejection(runArchive(createMemoryStore(), createMemoryBucket(), options), "invalid-argument", message);
});

test("a store with two methods is refused, and the missing method is named", async () => {
  const { append, newest } = createMemoryStore();
  await expectRejection(runArchive({ append, newest }, createMemoryBucket()), "invalid-argument", /readPages/);
});
