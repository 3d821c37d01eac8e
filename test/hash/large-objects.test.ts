import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Random } from "../../bench/random.ts";
import { CHECK_UTF8, NFC } from "../../src/core/abi.ts";
import { ByteCollector } from "../../src/core/stage.ts";
import { createPipeline } from "../../src/hash/engine/dispatch.ts";
import { DIALECT_STEPS } from "../../src/hash/json/dialects.ts";
import { SpillingPipeline } from "../../src/hash/large-objects.ts";
import { CanonicalizingStream, createHasher, hash, hashStream } from "../../src/index.ts";
import { corruptBytes } from "../support/arbitraries.ts";
import {
  assertProperty,
  captureOutcome,
  computeSha256,
  ENGINES,
  hashChunks,
  splitIntoChunks,
  toText,
  toUtf8,
} from "../support/common.ts";

const MIB = 1024 * 1024;

/** JSON text with unsorted keys, and values on both sides of the size at which they are spilled. */
function generateDocument(random, depth = 0) {
  const generateList = (generateItem) => Array.from({ length: random.nextInteger(0, 5) }, generateItem).join(" ,");
  const kind = depth === 0 ? random.nextInteger(0, 2) : random.nextInteger(depth > 3 ? 3 : 0, 5);
  if (kind === 0) return `[${generateList(() => generateDocument(random, depth + 1))}]`;
  if (kind <= 2)
    return `{${generateList((_, index) => `"${random.pick(["z", "a\\n", "é", "😀", "\uffff", "k".repeat(600)])}${9 - index}" : ${generateDocument(random, depth + 1)}`)}}`;
  if (kind === 3) return random.pick(["1.50", "1e21", "-0", "true", `0.${"3".repeat(600)}`]);
  return `"${random.pick(["x", "e\u0301", "\\u0002", "😀"]).repeat(random.pick([0, 3, 255, 510, 700]))}"`;
}

function runPipeline(createStage, chunks) {
  return captureOutcome(() => {
    const collector = new ByteCollector();
    const stage = createStage(collector);
    for (const chunk of chunks) stage.write(chunk, false);
    stage.write(new Uint8Array(0), true);
    while (stage.writeDeferredSlice?.() !== undefined);
    return toText(collector.takeBytes());
  });
}

test.each(["wasm", "js"])("a spill after any chunk changes no output and no error on %s", (engine) => {
  const document = fc.nat().map((seed) => toUtf8(generateDocument(new Random(seed))));
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 200, max: 900 })), {
    minLength: 1,
    maxLength: 5,
  });
  const steps = fc
    .tuple(fc.constantFrom(...Object.values(DIALECT_STEPS)), fc.constantFrom(0, NFC))
    .map(([dialect, form]) => dialect | form | CHECK_UTF8);
  const content = fc.oneof({ arbitrary: document, weight: 3 }, corruptBytes(document));
  assertProperty(
    fc.property(content, sizes, steps, fc.boolean(), (bytes, chunkSizes, steps, defersOutput) => {
      const createSpilling = (sink) =>
        Object.assign(new SpillingPipeline({ steps, engine }, sink), { spillIntervalBytes: -Infinity, defersOutput });
      expect(runPipeline(createSpilling, splitIntoChunks(bytes, chunkSizes))).toEqual(
        runPipeline((sink) => createPipeline(steps, "js", sink), [bytes]),
      );
    }),
    400,
  );
});

describe("objects that outgrow the memory tier", () => {
  const values = Array.from({ length: 3000 }, (_, index) => `"${String(index).padEnd(20_011, "v")}"`);
  const formatMember = (index) => `"k${String(index).padStart(4, "0")}":${values[index]}`;
  const text = `{"z":{${values.map((_, index) => formatMember((index * 1237) % 3000))}},"a":1}`;
  const canonical = `{"a":1,"z":{${values.map((_, index) => formatMember(index))}}}`;
  const chunks = splitIntoChunks(Buffer.from(`[${text},0,${text}]`), [MIB + 1]);
  const expected = computeSha256(`[${canonical},0,${canonical}]`);

  test.each(["wasm", "js"])("hash from a temporary file on %s", async (engine) => {
    expect(hashChunks(chunks, "json", { engine })).toBe(expected);
    expect(await hashStream(ReadableStream.from(chunks), "json", { engine })).toBe(expected);
  });

  test("are emitted by a CanonicalizingStream", async () => {
    const output = ReadableStream.from(chunks).pipeThrough(new CanonicalizingStream("json"));
    expect(await hashStream(output, "binary")).toBe(expected);
  });

  test.runIf(process.platform === "linux")("leave no file open after an error or an abort", async () => {
    const countOpenFiles = () => readdirSync("/proc/self/fd").length;
    const initialCount = countOpenFiles();
    const hasher = createHasher("json").update(text.slice(0, -7));
    expect(countOpenFiles()).toBe(initialCount + 1);
    expect(() => hasher.update(',"z":1}').digest()).toThrow("duplicate key");
    const controller = new AbortController();
    const onProgress = (byteCount) => byteCount > 58e6 && controller.abort(new Error("stop"));
    await expect(
      hashStream(ReadableStream.from(chunks), "json", { signal: controller.signal, onProgress }),
    ).rejects.toThrow("stop");
    expect(countOpenFiles()).toBe(initialCount);
  });

  test("stay in memory where no temporary file can be made", () => {
    const program = `
      import { createHasher } from "receipt-hash";
      console.log(createHasher("json").update('{"b":"' + "x".repeat(7e7) + '","a":1}').digest());`;
    const env = { ...process.env, TMPDIR: "/no/such/directory" };
    expect(execFileSync(process.execPath, ["--input-type=module", "-e", program], { env, encoding: "utf8" })).toBe(
      `${computeSha256(`{"a":1,"b":"${"x".repeat(7e7)}"}`)}\n`,
    );
  });
});

describe.each(ENGINES)("maxBufferedBytes on %s", (engine) => {
  const formatObject = (size) => `{"a":"${"x".repeat(size)}"}`;

  test.each([1000, 100_000, 5_000_000])("%d refuses only a larger object", async (maxBufferedBytes) => {
    const options = { engine, maxBufferedBytes };
    const [fitting, larger] = [-100, 100].map((difference) => formatObject(maxBufferedBytes + difference));
    const array = `[${fitting},${fitting},${fitting}]`;
    expect(hash(array, "json", options)).toBe(computeSha256(array));
    const error = { code: "too-large", offset: 1, message: expect.stringContaining("maxBufferedBytes") };
    expect(captureOutcome(() => hash(`[${larger}]`, "json", options))).toMatchObject(error);
    expect(captureOutcome(() => hashChunks(splitIntoChunks(`[${larger}]`, [777]), "json", options))).toMatchObject(
      error,
    );
    await expect(hashStream(new Blob([`[${larger}]`]), "json", options)).rejects.toMatchObject(error);
  });

  test("counts the memory that keys need", () => {
    const wide = `{${Array.from({ length: 5000 }, (_, index) => `"${index}":0`)}}`;
    expect(() => hash(wide, "json", { engine, maxBufferedBytes: 2 * wide.length })).toThrow("maxBufferedBytes");
  });

  test.each([0, -1, Number.NaN, "1000"])("refuses %o", (maxBufferedBytes) => {
    expect(() => createHasher("json", { engine, maxBufferedBytes })).toThrow("must be a positive number");
  });
});
