import { appendFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { saltedProfile } from "../../../src/index.ts";
import { startThread } from "../../../src/node/threads/start.ts";
import { hashFile } from "../../../src/node.ts";
import { computeSha256 } from "../../support/common.ts";
import { createWorkspace } from "../../support/records.ts";

vi.mock("../../../src/node/threads/start.ts", { spy: true });
vi.mock("../../../src/node/threads/jobs.ts", async (original) => ({
  ...(await original()),
  getUsableCoreCount: () => 2,
}));

const MIB = 1024 * 1024;
const decomposed = Buffer.alloc(65 * MIB, "abcde\u0301\n");
const composed = Buffer.alloc((65 * MIB * 7) / 8, "abcdé\n");

/** Returns how many threads `operation` starts, after they have all exited. */
async function countStartedThreads(operation) {
  startThread.mockClear();
  await operation();
  const threads = startThread.mock.results.map(({ value }) => value);
  await vi.waitFor(() => expect(threads.filter(({ threadId }) => threadId !== -1)).toEqual([]), { timeout: 60_000 });
  return threads.length;
}

test("a large file takes a second thread, with its salt as it was at the call", async () => {
  const path = createWorkspace({ large: decomposed }).path("large");
  const salt = Buffer.alloc(16, 1);
  const profile = saltedProfile("text", { mode: "static", salt });
  const onProgress = vi.fn();
  const threads = await countStartedThreads(async () => {
    const hashing = hashFile(path, profile, { salt, onProgress });
    salt.fill(2);
    expect(await hashing).toBe(computeSha256(Buffer.alloc(16, 1), composed));
  });
  expect(threads).toBe(1);
  expect(onProgress).toHaveBeenLastCalledWith(decomposed.length);
});

test("output that ends exactly with a slot, or comes all at once, is hashed whole", async () => {
  const plain = Buffer.alloc(64 * MIB, "x");
  const { path } = createWorkspace({ plain, object: `{"b":"${plain}","a":1}` });
  expect(await hashFile(path("plain"), "text")).toBe(computeSha256(plain));
  expect(await hashFile(path("object"), "json")).toBe(computeSha256('{"a":1,"b":"', plain, '"}'));
});

test("small files and raw bytes start no thread, and concurrent calls start no more than the cores allow", async () => {
  const { path } = createWorkspace({ small: "e\u0301", large: decomposed });
  const smallThreadCount = await countStartedThreads(async () => {
    expect(await hashFile(path("small"), "text")).toBe(computeSha256("é"));
    expect(await hashFile(path("large"), "binary")).toBe(computeSha256(decomposed));
  });
  const concurrentThreadCount = await countStartedThreads(async () => {
    const digests = await Promise.all([1, 2, 3].map(() => hashFile(path("large"), "text")));
    expect(digests).toEqual(Array(3).fill(computeSha256(composed)));
  });
  expect([smallThreadCount, concurrentThreadCount]).toEqual([0, 1]);
});

test("an error or an abort terminates the second thread", async () => {
  const path = createWorkspace({ large: decomposed }).path("large");
  appendFileSync(path, Buffer.of(0xff));
  const threads = await countStartedThreads(async () => {
    await expect(hashFile(path, "text")).rejects.toMatchObject({ code: "invalid-utf8", offset: decomposed.length });
    const controller = new AbortController();
    const onProgress = () => controller.abort(new Error("enough"));
    await expect(hashFile(path, "text", { signal: controller.signal, onProgress })).rejects.toThrow("enough");
  });
  expect(threads).toBe(2);
});

test("a missing file is named", async () => {
  for (const profile of ["binary", "text"]) {
    await expect(hashFile("no-such-file", profile)).rejects.toThrow("cannot read no-such-file");
  }
});
