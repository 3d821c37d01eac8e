import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { hashAnyContent } from "../../src/hash/any-content.ts";
import {
  CanonicalizingStream,
  canonicalizeText,
  createHasher,
  explainMismatch,
  HashingStream,
  hash,
  hashStream,
  hashValue,
  parseJson,
  restoreHasher,
  saltedProfile,
} from "../../src/index.ts";
import { createHashingTransform, hashFile } from "../../src/node.ts";
import { CASES, chunkSizes } from "../support/arbitraries.ts";
import { assertProperty, captureOutcome, computeSha256, splitIntoChunks, toUtf8 } from "../support/common.ts";

const MIB = 1024 * 1024;
const describeError = (error) =>
  captureOutcome(() => {
    throw error;
  });
const drain = (readable) => readable.pipeTo(new WritableStream());

describe("time slices", () => {
  // The clock advances by 1 ms at each read, which is once for 64 KiB, so no assertion depends on real time.
  const useCountingClock = () => {
    let now = 0;
    return vi.spyOn(performance, "now").mockImplementation(() => now++);
  };
  afterEach(() => vi.restoreAllMocks());

  /** Returns the most clock reads between two iterations of the event loop. */
  async function measureLongestSlice(operation) {
    const { mock } = useCountingClock();
    let [longest, previousCount, isRunning] = [0, 0, true];
    const sample = () => {
      longest = Math.max(longest, mock.calls.length - previousCount);
      previousCount = mock.calls.length;
      if (isRunning) setImmediate(sample);
    };
    sample();
    await operation();
    isRunning = false;
    sample();
    expect(mock.calls.length).toBeGreaterThan(100);
    return longest;
  }

  const bytes = Buffer.alloc(12 * MIB, "x");
  const object = Buffer.from(`{"b":"${bytes}","a":1}`);
  const operations = {
    "a Blob": (options) => hashStream(new Blob([bytes]), "text", options),
    "one large chunk": (options) => hashStream(Readable.from([bytes]), "binary", options),
    "empty chunks": (options) => hashStream(Readable.from(Array(120_000).fill("")), "text", options),
    bytes: (options) => hashAnyContent(bytes, "binary", options),
    "a string": (options) => hashAnyContent(String(bytes), "text", options),
    "a large object": (options) => hashStream(object, "json", options),
    "a HashingStream": (options) => drain(ReadableStream.from([bytes]).pipeThrough(new HashingStream("text", options))),
    "a CanonicalizingStream": (options) =>
      drain(ReadableStream.from([object]).pipeThrough(new CanonicalizingStream("json", options))),
    "a Node transform": (options) =>
      pipeline(Readable.from([bytes]), createHashingTransform("text", options), new PassThrough().resume()),
  };

  test.each(Object.entries(operations))("hashing %s lets the event loop run", async (_name, operation) => {
    expect(await measureLongestSlice(() => operation({}))).toBeLessThanOrEqual(20);
  });

  test("eight concurrent calls share one time slice", async () => {
    const blob = new Blob([bytes]);
    const hashAll = () => Promise.all(Array.from({ length: 8 }, () => hashStream(blob, "binary")));
    expect(await measureLongestSlice(hashAll)).toBeLessThanOrEqual(24);
  });

  test.each(Object.entries(operations))(
    "hashing %s honours a signal from a later macrotask",
    async (_name, operation) => {
      useCountingClock();
      const controller = new AbortController();
      setImmediate(() => controller.abort(new Error("too late")));
      await expect(operation({ signal: controller.signal })).rejects.toThrow("too late");
    },
  );

  test("a frozen clock, as on Workers, still yields", async () => {
    vi.spyOn(performance, "now").mockReturnValue(0);
    const controller = new AbortController();
    setImmediate(() => controller.abort(new Error("too late")));
    await expect(hashStream(bytes, "binary", { signal: controller.signal })).rejects.toThrow("too late");
  });

  test("bytes of any size may be modified once the call returns", async () => {
    useCountingClock();
    const hashThenModify = (size, modify) => {
      const content = new Uint8Array(size).fill(0x78);
      const digest = hashStream(content, "binary");
      modify(content);
      return digest;
    };
    for (const modify of [
      (content) => content.fill(0),
      (content) => content.fill(0, -1000, -999),
      ({ buffer }) => structuredClone(buffer, { transfer: [buffer] }),
    ]) {
      for (const size of [MIB, 80 * MIB])
        expect(await hashThenModify(size, modify)).toBe(computeSha256(Buffer.alloc(size, 0x78)));
    }
  });

  test("a stream's chunk that is detached between two time slices is refused", async () => {
    useCountingClock();
    const chunk = new Uint8Array(bytes);
    const digest = hashStream(Readable.from([chunk]), "binary", {
      onProgress: (byteCount) =>
        byteCount === MIB && setImmediate(structuredClone, chunk.buffer, { transfer: [chunk.buffer] }),
    });
    await expect(digest).rejects.toThrow("while it was being hashed");
  });

  test("a HashingStream's reader may transfer each chunk", async () => {
    useCountingClock();
    const hashing = new HashingStream("binary");
    for await (const { buffer } of ReadableStream.from([new Uint8Array(bytes)]).pipeThrough(hashing))
      structuredClone(buffer, { transfer: [buffer] });
    expect(await hashing.digest).toBe(computeSha256(bytes));
  });
});

describe("CanonicalizingStream", () => {
  test.each(Object.keys(CASES))("emits the bytes that the js engine hashes, or its error, for %s", (kind) =>
    assertProperty(
      fc.asyncProperty(CASES[kind], chunkSizes, async ({ profile, content }, sizes) => {
        const output = ReadableStream.from(splitIntoChunks(content, sizes)).pipeThrough(
          new CanonicalizingStream(profile),
        );
        expect(await buffer(output).then(computeSha256, describeError)).toEqual(
          captureOutcome(() => hash(content, profile, { engine: "js" })),
        );
      }),
      100,
    ),
  );

  test("omits the salt, and emits before the input ends", async () => {
    const stream = new CanonicalizingStream(saltedProfile("text", { key: new Uint8Array(16) }));
    expect(stream).toBeInstanceOf(TransformStream);
    stream.writable.getWriter().write("e\u0301x");
    expect((await stream.readable.getReader().read()).value).toEqual(toUtf8("é"));
  });

  test("propagates a cancellation to the source, and an abort to the reader", async () => {
    const cancel = vi.fn();
    const source = new ReadableStream({ pull: (controller) => controller.enqueue("more"), cancel });
    await source.pipeThrough(new CanonicalizingStream("text")).cancel("enough");
    await vi.waitFor(() => expect(cancel).toHaveBeenCalledWith("enough"));

    const stream = new CanonicalizingStream("text");
    const writer = stream.writable.getWriter();
    const write = writer.write("unread");
    await new Promise(setImmediate);
    await Promise.allSettled([write, writer.abort("stop")]);
    await expect(stream.readable.getReader().read()).rejects.toBe("stop");
  });
});

describe("createHashingTransform", () => {
  test("passes bytes through, and joins a split surrogate pair", async () => {
    const transform = createHashingTransform("text");
    const output = await buffer(Readable.from(["e", Buffer.from("\u0301"), "\ud83d", "\ude00"]).pipe(transform));
    expect([String(output), await transform.digest]).toEqual(["e\u0301😀", computeSha256("é😀")]);
  });

  test("decodes a string that is written with an encoding", async () => {
    const transform = createHashingTransform("binary").resume().end("6162", "hex");
    expect(await transform.digest).toBe(computeSha256("ab"));
  });

  test.each([
    ['{"a":', "invalid-json"],
    ["\ud83d", "lone-surrogate"],
  ])("fails both the pipeline and the digest for %o", async (chunk, code) => {
    const transform = createHashingTransform("json");
    await expect(pipeline(Readable.from([chunk]), transform, new PassThrough().resume())).rejects.toMatchObject({
      code,
    });
    await expect(transform.digest).rejects.toMatchObject({ code });
  });

  test("rejects its digest if it is destroyed", async () => {
    await expect(createHashingTransform("text").destroy().digest).rejects.toMatchObject({ name: "AbortError" });
  });
});

describe("one API", () => {
  const options = { secret: new Uint8Array(16) };
  test.each(
    Object.entries({
      hash: () => hash("a", "text", options),
      hashValue: () => hashValue(1, "json", options),
      hashStream: () => hashStream("a", "text", options),
      hashFile: () => hashFile("package.json", "text", options),
      createHasher: () => createHasher("text", options),
      restoreHasher: () => restoreHasher(createHasher("text", { resumable: true }).saveState(), "text", options),
      HashingStream: () => new HashingStream("text", options),
      CanonicalizingStream: () => new CanonicalizingStream("text", options),
      createHashingTransform: () => createHashingTransform("text", options),
      canonicalizeText: () => canonicalizeText("1", undefined, options),
      parseJson: () => parseJson("1", options),
      saltedProfile: () => saltedProfile("text", options),
      explainMismatch: () => explainMismatch("a", computeSha256("a"), options),
    }),
  )("%s refuses an unknown option", async (_name, call) => {
    await expect(async () => call()).rejects.toMatchObject({
      code: "invalid-argument",
      message: expect.stringContaining('"secret"'),
    });
  });

  test("every call takes an ArrayBuffer, and the asynchronous ones take bodies and streams", async () => {
    const { buffer: content } = toUtf8("[1.0]");
    const expected = computeSha256("[1]");
    expect([hash(content, "json"), createHasher("json").update(content).digest()]).toEqual([expected, expected]);
    expect([canonicalizeText(content), parseJson(content)]).toEqual([toUtf8("[1]"), [1]]);
    const createSources = () => [
      "[1.0]",
      content,
      new Response(content),
      new Blob([content]),
      ReadableStream.from([content]),
    ];
    for (const source of createSources()) expect(await hashStream(source, "json")).toBe(expected);
    for (const source of createSources())
      expect((await explainMismatch(source, expected)).profile.canonicalization_profile).toBe("rfc-8785-jcs");
    expect(() => hash(new Response("a"), "text")).toThrow("hashStream reads that type");
    await expect(hashStream(["a"], "text")).rejects.toThrow("not Array");
  });

  test("update refuses an input encoding, and digest takes an output encoding", () => {
    const hasher = createHasher("text");
    expect(() => hasher.update("6162", "hex")).toThrow('"hex"');
    expect(() => hasher.digest("latin1")).toThrow('"latin1"');
    hasher.update("abc");
    for (const encoding of ["hex", "base64", "base64url"])
      expect(hasher.digest(encoding)).toBe(createHash("sha256").update("abc").digest(encoding));
  });

  test("an instance with only private state is refused, and other instances are not", () => {
    class Account {
      #balance = 1;
      getBalance() {
        return this.#balance;
      }
    }
    class Secret {
      // biome-ignore lint/correctness/noUnusedPrivateClassMembers: unreachable state is the subject of the test
      #value = 1;
    }
    for (const value of [new Account(), new (class extends Account {})(), new Secret()])
      expect(captureOutcome(() => hashValue({ a: [value] }))).toMatchObject({
        code: "unsupported-value",
        pointer: "/a/0",
      });
    for (const empty of [new (class {})(), Object.create(null), Object.assign(new Account(), { toJSON: () => ({}) })])
      expect(hashValue(empty)).toBe(computeSha256("{}"));
  });

  test("a detached salt, key or chunk is refused by optimized code too", () => {
    const program = `
      import { createHasher, createProfile, hash, saltedProfile } from "receipt-hash";
      const reference = { source: "receipt.id", kdf: "hkdf-sha256", info: "content" };
      const profile = createProfile("text", { salt_mode: "hkdf", salt_reference: reference });
      const calls = [
        (key) => hash("a", profile, { key, receiptId: "STR-1" }),
        (salt) => hash("a", profile, { salt }),
        (key) => saltedProfile("text", { key }),
        (chunk) => createHasher("binary").update(chunk).digest(),
      ];
      const outcomes = new Set();
      for (let round = 0; round < 3; round++) {
        for (const call of calls) {
          const resizable = new Uint8Array(new ArrayBuffer(32, { maxByteLength: 64 }));
          for (let count = 0; count < 3000; count++) call(resizable);
          const detached = new Uint8Array(32);
          structuredClone(detached.buffer, { transfer: [detached.buffer] });
          try { outcomes.add(call(detached)); } catch (error) { outcomes.add(/detached/.test(error.message)); }
        }
      }
      console.log([...outcomes].join());`;
    const flags = ["--no-concurrent-recompilation", "--input-type=module", "--eval", program];
    expect(execFileSync(process.execPath, flags, { encoding: "utf8" })).toBe("true\n");
  });
});
