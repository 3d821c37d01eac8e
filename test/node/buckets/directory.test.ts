import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { listEntries, readObject } from "../../../src/buckets/objects.ts";
import { createDirectoryBucket } from "../../../src/node/buckets/directory.ts";
import { openBucket } from "../../../src/node/buckets/open.ts";
import { CONTRACT_CASES } from "../../buckets/contract.ts";
import { toText, toUtf8 } from "../../support/common.ts";

let directory: string;
beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), "bucket-"));
});
afterEach(() => rmSync(directory, { recursive: true }));

describe("the Bucket contract", () => {
  for (const [title, runCase] of Object.entries(CONTRACT_CASES))
    it(title, () => runCase(createDirectoryBucket(join(directory, "new/bucket"))));
});

async function listKeys(bucket) {
  const keys = [];
  for await (const { key } of listEntries(bucket)) keys.push(key);
  return keys;
}

it("writes and deletes more objects at once than the process may have descriptors", () => {
  const script = `import { createDirectoryBucket } from "receipt-hash/node";
    const [bucket, keys] = [createDirectoryBucket(process.argv[1]), Array.from({ length: 400 }, (_, n) => "k" + n)];
    await Promise.all(keys.map((key) => bucket.put(key, new Uint8Array(1))));
    await Promise.all(keys.slice(1).map((key) => bucket.delete(key)));`;
  const command = [process.execPath, "--input-type=module", "--eval", script, directory];
  execFileSync("bash", ["-c", 'ulimit -n 200; exec "$@"', "-", ...command]);
  expect(readdirSync(directory)).toEqual(["k0"]);
});

it("leaves only the objects in the directory", async () => {
  const bucket = createDirectoryBucket(directory);
  await Promise.all(["a", "b", "b"].map((key) => bucket.put(key, toUtf8(key), { ifAbsent: true })));
  expect(readdirSync(directory)).toEqual(["a", "b"]);
});

it("hides an unfinished write, and deletes it with its key", async () => {
  const bucket = createDirectoryBucket(directory);
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  const outcome = bucket.put("a", readable).catch(({ code }) => code);
  await writer.write(toUtf8("personal data"));
  expect([await listKeys(bucket), await bucket.get("a"), readdirSync(directory).length]).toEqual([[], undefined, 1]);
  await bucket.delete("a");
  expect(readdirSync(directory)).toEqual([]);
  await writer.close();
  expect([await outcome, readdirSync(directory)]).toEqual(["store-failed", []]);
});

it("lists links and special files, and rejects those that it must not read", async () => {
  const root = join(directory, "bucket");
  await createDirectoryBucket(directory).put("outside/secret", toUtf8("secret"));
  const bucket = createDirectoryBucket(root);
  await bucket.put("real/file", toUtf8("text"));
  const links = { alias: "real", broken: "missing", cycle: ".", external: "../outside", leak: "../outside/secret" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
  execFileSync("mkfifo", [join(root, "fifo")]);
  expect(await listKeys(bucket)).toEqual(["alias/file", "broken", "external", "fifo", "leak", "real/file"]);
  expect(toText(await readObject(bucket, "alias/file"))).toBe("text");
  for (const key of ["broken", "external", "external/secret", "fifo", "leak"])
    await expect(bucket.get(key)).rejects.toMatchObject({ code: "unreadable" });
  const following = createDirectoryBucket(root, { followsExternalLinks: true });
  expect(await listKeys(following)).toContain("external/secret");
  expect(toText(await readObject(following, "leak"))).toBe("secret");
});

it("openBucket rejects a missing directory if it must exist, and other URL schemes", () => {
  expect(() => openBucket(join(directory, "missing"), { mustExist: true })).toThrow("no such file or directory");
  expect(() => openBucket("gs://bucket")).toThrow("not a gs:// URL");
});
