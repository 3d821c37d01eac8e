import { execFileSync } from "node:child_process";
import { linkSync, readFileSync, truncateSync } from "node:fs";
import { crc32, deflateRawSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { ContainerBucket, openContainerBucket } from "../../src/buckets/container.ts";
import { ZIP_DEFLATED } from "../../src/buckets/containers/entry-table.ts";
import { inflateEntries } from "../../src/buckets/containers/zip-entry.ts";
import { listEntries, readObject } from "../../src/buckets/objects.ts";
import { CorruptFileError } from "../../src/core/read-errors.ts";
import { NODE_PLATFORM } from "../../src/node/buckets/platform.ts";
import { toText } from "../support/common.ts";
import { createTar, createZip, openContainer, readContainerFiles, repairTarChecksum } from "../support/containers.ts";
import { createReceipt, createWorkspace } from "../support/records.ts";

const link = (linkname, type = "link") => ({ type, linkname });

/** `ambiguous` makes a run incomplete, and `corrupt` fails it. */
async function classifyDamage(bytes) {
  const { damage } = await openContainer(bytes);
  return damage && (damage instanceof CorruptFileError ? "corrupt" : "ambiguous");
}

describe.each([
  ["tar", createTar],
  ["tar.gz", async (files) => gzipSync(await createTar(files))],
  ["zip", createZip],
  ["stored zip64", (files) => createZip(files, { zip64: true, level: 0 })],
])("a %s as a bucket", (format, create) => {
  const large = "0123456789".repeat(5e5);
  const files = { "😀": "astral", "\uff5a": "wide", "b/2": large, "b/1": "first", "./a": "", c: "last" };
  const open = async () => {
    const { path } = createWorkspace({ container: await create(files) });
    return openContainerBucket({ name: format, open: () => readFileSync(path("container")) }, NODE_PLATFORM);
  };

  test("lists keys in UTF-8 order, by prefix and after a key", async () => {
    const bucket = await open();
    const listKeys = async (options?) => {
      const keys = [];
      for await (const { key } of listEntries(bucket, options)) keys.push(key);
      return keys;
    };
    expect(await listKeys()).toEqual(["a", "b/1", "b/2", "c", "\uff5a", "😀"]);
    expect(await listKeys({ prefix: "b/" })).toEqual(["b/1", "b/2"]);
    expect(await listKeys({ prefix: "b/", startAfter: "b/1" })).toEqual(["b/2"]);
    bucket.close();
  });

  test("serves objects and ranges from a structured clone of its data", async () => {
    const original = await open();
    const bucket = new ContainerBucket(structuredClone(original.data), NODE_PLATFORM);
    const read = async (key, range?) => toText(await readObject(bucket, key, { range }));
    expect([await read("a"), await read("😀"), await bucket.get("b")]).toEqual(["", "astral", undefined]);
    expect(await read("b/2")).toBe(large);
    expect(await read("b/1", { offset: 3, length: 9 })).toBe("st");
    expect(await read("b/2", { offset: 2 ** 20 - 2, length: 5 })).toBe(large.slice(2 ** 20 - 2, 2 ** 20 + 3));
    original.close();
  });
});

describe("tar", () => {
  test.each(["v7", "oldgnu", "gnu", "ustar", "pax", "gnu --label=handover"])("GNU tar's format %s", async (format) => {
    const name = format === "v7" ? "in/short" : `in/${"long/".repeat(25)}é`;
    const { directory, path } = createWorkspace({ [name]: "first", "in/b": "second" });
    linkSync(path("in/b"), path("in/c"));
    const tar = execFileSync("tar", [...`--format=${format}`.split(" "), "-cf", "-", "in"], { cwd: directory });
    expect(await readContainerFiles(tar)).toEqual({ files: { [name]: "first", "in/b": "second", "in/c": "second" } });
  });

  test("a hard link is the last entry before it, and a symbolic link the last of all", async () => {
    const entries = [
      ["x", "oldest"],
      ["x", "old"],
      ["hard", link("./x")],
      ["d/soft", link("../x", "symlink")],
      ["x", "new"],
    ];
    expect((await readContainerFiles(await createTar(entries))).files).toEqual({
      ...{ "./~1/x": "oldest", "./~2/x": "old", x: "new" },
      ...{ hard: "old", "d/soft": "new" },
    });
  });

  test("a hard link to a later entry, a cycle of links and an absolute link are unreadable", async () => {
    const bucket = await openContainer(
      await createTar({ a: link("x"), b: link("b", "symlink"), c: link("/x", "symlink"), x: "later" }),
    );
    for (const key of ["a", "b", "c"]) await expect(bucket.get(key)).rejects.toThrow("link to no file");
  });

  test.each(["link", "symlink", "directory"])("a %s with a size is ambiguous, and hides nothing", async (type) => {
    const tar = await createTar({ a: "first", b: link("a", type), hidden: "second" });
    tar.write((1024).toString(8).padStart(11, "0"), 1024 + 124);
    repairTarChecksum(tar, 1024);
    expect([await classifyDamage(tar), (await readContainerFiles(tar)).files.hidden]).toEqual(["ambiguous", "second"]);
  });

  test("a size that starts with a zero byte is read as GNU tar reads it", async () => {
    const tar = await createTar({ a: "first" });
    tar[124] = 0;
    repairTarChecksum(tar, 0);
    expect((await readContainerFiles(tar)).files).toEqual({ a: "first" });
  });

  test("entries after a sparse file with extension blocks are listed", async () => {
    const { directory, path } = createWorkspace({ sparse: `${"\0".repeat(2 ** 16)}data`.repeat(30), z: "last" });
    truncateSync(path("sparse"), 2 ** 22);
    const flags = ["--sparse", "--hole-detection=raw", "--format=gnu", "-cf", "-"];
    const bucket = await openContainer(execFileSync("tar", [...flags, "sparse", "z"], { cwd: directory }));
    expect([bucket.damage, toText(await readObject(bucket, "z"))]).toEqual([undefined, "last"]);
    await expect(bucket.get("sparse")).rejects.toThrow("sparse");
  });

  test("data after the end marker is ambiguous, and a missing end marker is corruption", async () => {
    const tar = await createTar({ a: "first" });
    expect(await classifyDamage(Buffer.concat([tar, Buffer.from("more")]))).toBe("ambiguous");
    expect(await classifyDamage(tar.subarray(0, -512))).toBe("corrupt");
  });
});

test("a record in a comment or an extended header is ambiguous", async () => {
  const record = JSON.stringify(createReceipt());
  const zip = await createZip({ a: "first" });
  zip.writeUInt16LE(record.length, zip.length - 2);
  for (const container of [
    Buffer.concat([zip, Buffer.from(record)]),
    await createZip({ a: "first" }, { extraField: new Map([[0x7777, Buffer.from(record)]]) }),
    await createTar({ a: { type: "file", size: 0, pax: { comment: record } } }),
  ])
    expect(await classifyDamage(container)).toBe("ambiguous");
});

describe("zip", () => {
  const PYTHON_ZIP = `import sys, zipfile
zipfile.ZIP64_LIMIT = int(sys.argv[1])
with zipfile.ZipFile(sys.stdout.buffer, "w", zipfile.ZIP_DEFLATED) as z:
    z.comment = b"handover"
    with z.open("a", "w", force_zip64=True) as f: f.write(b"first")`;

  test.each([
    ["Python on a pipe", "python3", ["-c", PYTHON_ZIP, "1000000"], "a"],
    ["Python with ZIP64 records that the sizes do not need", "python3", ["-c", PYTHON_ZIP, "4"], "a"],
  ])("%s is complete", async (_writer, program, args, key) => {
    const zip = execFileSync(program, args, { input: "first", cwd: createWorkspace().directory });
    expect(await readContainerFiles(zip)).toEqual({ files: { [key]: "first" } });
  });

  test.each([
    ["data before it", async (zip) => Buffer.concat([await createZip({ hidden: "x" }), zip])],
    ["data after it", (zip) => Buffer.concat([zip, Buffer.from("more")])],
    ["a local header with another name", (zip) => zip.fill("z", 30, 31)],
    [
      "an entry that is not in the central directory",
      (zip) => {
        const [second, end] = [zip.lastIndexOf("PK\x01\x02"), zip.lastIndexOf("PK\x05\x06")];
        zip.writeUInt32LE(0x10001, end + 8);
        zip.writeUInt32LE(zip.readUInt32LE(end + 12) - (end - second), end + 12);
        return Buffer.concat([zip.subarray(0, second), zip.subarray(end)]);
      },
    ],
  ])("%s is ambiguous", async (_name, edit) => {
    const zip = await edit(await createZip({ a: "first", b: "second" }));
    expect([await classifyDamage(zip), (await readContainerFiles(zip)).files.a]).toEqual(["ambiguous", "first"]);
  });

  test("a name that is not UTF-8 is read as code page 437", async () => {
    const zip = (await createZip({ cafX: "first" })).toString("latin1").replaceAll("cafX", "caf\x82");
    expect((await readContainerFiles(Buffer.from(zip, "latin1"))).files).toEqual({ café: "first" });
  });

  test("zero padding is not damage, and overlapping entries are corruption", async () => {
    const zip = await createZip({ a: "same", b: "same" });
    expect(await classifyDamage(Buffer.concat([zip, Buffer.alloc(9000)]))).toBeUndefined();
    zip.writeUInt32LE(0, zip.lastIndexOf("PK\x01\x02") + 42);
    expect(await classifyDamage(zip)).toBe("corrupt");
  });

  test("among many small entries, only the one with a wrong CRC is unreadable", async () => {
    const keys = Array.from({ length: 60 }, (_, index) => `entry-${100 + index}`);
    const zip = await createZip(Object.fromEntries(keys.map((key) => [key, key.repeat(9)])));
    zip[zip.lastIndexOf("entry-140") - 46 + 16] ^= 1;
    const [bucket, outcomes] = [await openContainer(zip), []];
    for (const key of keys) outcomes.push(await readObject(bucket, key).then(toText, (error) => error.code));
    expect(outcomes).toEqual(keys.map((key) => (key === "entry-140" ? "unreadable" : key.repeat(9))));
  });

  test("a gzip header inside one entry cannot replace the next entry of a batch", () => {
    const [first, real, decoy] = ["first", "edited", "honest"].map((text) => Buffer.from(text));
    const skippedLength = 8 + 10 + deflateRawSync(real).length + 8 + 10;
    const skippingHeader = Buffer.of(0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 0, skippedLength, 0);
    const stored = [Buffer.concat([gzipSync(first).subarray(10), gzipSync(decoy), skippingHeader])];
    stored.push(deflateRawSync(real), deflateRawSync(first));
    const entries = [first, real, first].map((content, offset) => {
      const sizes = { size: content.length, storedSize: stored[offset].length };
      return { encoding: ZIP_DEFLATED, offset, crc: crc32(content), ...sizes };
    });
    expect(inflateEntries(entries, ({ offset }) => stored[offset], NODE_PLATFORM)).toBeUndefined();
  });
});
