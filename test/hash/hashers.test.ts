import { execFileSync } from "node:child_process";
import { Readable } from "node:stream";
import { describe, expect, test, vi } from "vitest";
import { hashAnyContent, unwrapContent } from "../../src/hash/any-content.ts";
import { createHasher, HashingStream, hash, hashStream } from "../../src/index.ts";
import { computeSha256, ENGINES, splitIntoChunks, toUtf8 } from "../support/common.ts";

describe.each(ENGINES)("hashers on %s", (engine) => {
  test("2,000 are updated alternately, each in the middle of an object, a string and a character", () => {
    const padding = "x".repeat(4100);
    const hashers = Array.from({ length: 2000 }, () => createHasher("json", { engine }));
    const documents = hashers.map((_, index) =>
      splitIntoChunks(toUtf8(`{"z":${index},"y":"${padding}é${padding}","x":1.0}`), [4113 + (index % 4), 9000]),
    );
    for (const chunkIndex of [0, 1])
      hashers.forEach((hasher, index) => void hasher.update(documents[index][chunkIndex]));
    const expected = hashers.map((_, index) => computeSha256(`{"x":1,"y":"${padding}é${padding}","z":${index}}`));
    expect(hashers.map((hasher) => hasher.digest())).toEqual(expected);
  });

  test("two with large open objects are interleaved", () => {
    const large = "x".repeat(1e6);
    const hashers = ["a", "b"].map((name) => createHasher("json", { engine }).update(`{"z":"${name}${large}`));
    expect(hash("[1.0]", "json", { engine })).toBe(computeSha256("[1]"));
    expect(hashers.map((hasher) => hasher.update('","a":0}').digest())).toEqual(
      ["a", "b"].map((name) => computeSha256(`{"a":0,"z":"${name}${large}"}`)),
    );
  });

  test("one survives another's error, and the one that failed keeps failing", () => {
    const start = `{"b":"${"x".repeat(9000)}"`;
    const [good, bad] = [0, 1].map(() => createHasher("json", { engine }).update(start));
    expect(() => bad.update(`]${" ".repeat(9000)}`)).toThrow("expected a comma");
    expect(good.update(',"a":1}').digest()).toBe(computeSha256(`{"a":1,${start.slice(1)}}`));
    expect(() => bad.update("}")).toThrow("expected a comma");
    expect(() => bad.digest()).toThrow("expected a comma");
  });

  test("the digest can be read again, but takes no more content", () => {
    const hasher = createHasher("text", { engine }).update("a");
    expect([hasher.digest(), hasher.digest()]).toEqual([computeSha256("a"), computeSha256("a")]);
    expect(() => hasher.update("b")).toThrow("the digest has been taken");
  });

  test("a chunk may be overwritten once update returns", () => {
    const chunk = Buffer.from("abc");
    const hasher = createHasher("binary", { engine }).update(chunk);
    expect(hasher.update(chunk.fill("z")).digest()).toBe(computeSha256("abczzz"));
  });
});

test("memory is freed after 100,000 abandoned hashers, and after a large object", () => {
  const script = `
    import { createHasher, hash } from "receipt-hash";
    const chunk = Buffer.from('{"a":"' + "x".repeat(5000));
    for (let count = 0; count < 100000; count++) createHasher("json").update(chunk);
    createHasher("json").update('{"a":"' + "x".repeat(6e7));
    hash('{"a":"' + "x".repeat(6e7) + '"}', "json");
    for (let round = 0; round < 3; round++) { await new Promise((resolve) => setTimeout(resolve, 20)); gc(); }
    console.log(process.memoryUsage().external);`;
  const external = Number(execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "-e", script]));
  expect(external).toBeGreaterThan(0);
  expect(external).toBeLessThan(16e6);
});

test("large objects in a row, and one begun between them, keep their own digests", () => {
  const createObjectText = (letter) => `{"a":"${letter.repeat(9e6)}"}`;
  expect(hash(createObjectText("x"), "json")).toBe(computeSha256(createObjectText("x")));
  const open = createHasher("json").update(createObjectText("y").slice(0, -2));
  expect(() => hash(createObjectText("z").slice(0, -1), "json")).toThrow("ends too early");
  expect(hash(createObjectText("w"), "json")).toBe(computeSha256(createObjectText("w")));
  expect(open.update('"}').digest()).toBe(computeSha256(createObjectText("y")));
});

describe("streams", () => {
  test("a Node stream and a generator hash like their content, with progress", async () => {
    const onProgress = vi.fn();
    expect(await hashStream(Readable.from([Buffer.from("e"), Buffer.from("\u0301")]), "text", { onProgress })).toBe(
      computeSha256("é"),
    );
    expect(onProgress.mock.calls).toEqual([[1], [3]]);
  });

  test("an error cancels the source", async () => {
    const cancel = vi.fn();
    const source = new ReadableStream({
      pull: (controller) => controller.enqueue(new Uint8Array(9000).fill(0xff)),
      cancel,
    });
    await expect(hashStream(source, "text")).rejects.toMatchObject({ code: "invalid-utf8" });
    expect(cancel).toHaveBeenCalledOnce();
  });

  test("an abort stops a generator", async () => {
    const controller = new AbortController();
    const onEnd = vi.fn();
    async function* generateForever() {
      try {
        for (;;) yield "more";
      } finally {
        onEnd();
      }
    }
    const options = { signal: controller.signal, onProgress: (bytes) => bytes > 100 && controller.abort() };
    await expect(hashStream(generateForever(), "text", options)).rejects.toMatchObject({ name: "AbortError" });
    await vi.waitFor(() => expect(onEnd).toHaveBeenCalledOnce());
  });

  test("HashingStream is a TransformStream that waits for its reader, and can be aborted while it waits", async () => {
    const hashing = new HashingStream("binary");
    expect(hashing).toBeInstanceOf(TransformStream);
    const writer = hashing.writable.getWriter();
    const onWritten = vi.fn();
    for (let count = 0; count < 10; count++) writer.write(toUtf8("a")).then(onWritten, () => {});
    await new Promise((resolve) => setTimeout(resolve, 10));
    expect(onWritten.mock.calls.length).toBeLessThan(3);
    await Promise.allSettled([writer.abort("stop")]);
    await expect(hashing.digest).rejects.toBe("stop");
  });

  test("HashingStream passes strings on as UTF-8, whole across a split pair", async () => {
    const hashing = new HashingStream("text");
    expect(await new Response(ReadableStream.from(["a\ud83d", "\ude00"]).pipeThrough(hashing)).text()).toBe("a😀");
    expect(await hashing.digest).toBe(computeSha256("a😀"));
  });
});

describe("HashingStream", () => {
  test("rejects its digest with an error when the reader cancels without a reason", async () => {
    const hashing = new HashingStream("binary");
    await hashing.readable.cancel();
    await expect(hashing.digest).rejects.toMatchObject({ name: "AbortError" });
  });

  test("lets the writer refill its buffer after a write, as a plain TransformStream does", async () => {
    const collectOutput = async ({ readable, writable }) => {
      const writing = (async () => {
        const [writer, buffer] = [writable.getWriter(), new Uint8Array(2)];
        for (const letter of toUtf8("abc")) await writer.write(buffer.fill(letter));
        await writer.close();
      })();
      let text = "";
      await new Promise(setImmediate);
      for await (const chunk of readable) {
        text += Buffer.from(chunk);
        await new Promise(setImmediate);
      }
      return writing.then(() => text);
    };
    const hashing = new HashingStream("binary");
    expect([await collectOutput(new TransformStream()), await collectOutput(hashing)]).toEqual(["aabbcc", "aabbcc"]);
    expect(await hashing.digest).toBe(computeSha256("aabbcc"));
  });
});

describe("consumed or detached content", () => {
  async function* generateChunks() {
    yield toUtf8("a");
    yield toUtf8("b");
  }
  const wrapGenerator = (generator) => ({
    async *[Symbol.asyncIterator]() {
      yield* generator;
    },
  });

  test.each([
    ["a web stream", () => ReadableStream.from(generateChunks())],
    ["a Node stream", () => Readable.from(generateChunks())],
    ["a generator", generateChunks],
    ["an iterable around a generator", () => wrapGenerator(generateChunks())],
    ["a Response", () => new Response("ab")],
    ["a Request", () => new Request("http://localhost", { method: "POST", body: "ab" })],
  ])("%s is hashed once, and then refused", async (_name, createSource) => {
    const source = createSource();
    const hashSource = async () => hashAnyContent(source, "binary", {});
    expect(await hashSource()).toBe(computeSha256("ab"));
    await expect(hashSource()).rejects.toThrow("has been read from already");
  });

  test("a stream that other code has partly read is refused", async () => {
    const [web, node] = [ReadableStream.from(generateChunks()), Readable.from(generateChunks())];
    await web.values({ preventCancel: true }).next();
    await node.iterator({ destroyOnReturn: false }).next();
    const released = ReadableStream.from(generateChunks());
    for await (const _ of released.values({ preventCancel: true })) break;
    for (const source of [web, node, released]) await expect(hashStream(source, "binary")).rejects.toThrow("read from");
  });

  test("a Blob, and an iterable that restarts, can be hashed again", async () => {
    for (const source of [new Blob(["ab"]), { [Symbol.asyncIterator]: generateChunks }]) {
      for (const _ of [1, 2]) expect(await hashStream(source, "binary")).toBe(computeSha256("ab"));
    }
  });

  test("a detached buffer is refused, and an empty one is not", () => {
    const bytes = toUtf8("ab");
    expect(hashAnyContent(bytes.buffer, "binary", {})).toBe(computeSha256("ab"));
    structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
    expect(() => hash(bytes, "binary")).toThrow("detached");
    expect(() => createHasher("text").update(bytes)).toThrow("detached");
    for (const form of [bytes, bytes.buffer]) expect(() => unwrapContent(form)).toThrow("detached");
    for (const empty of [new ArrayBuffer(0), new Response(null)])
      expect(hashAnyContent(empty, "binary", {})).toBe(computeSha256(""));
  });

  test("a detached or out-of-bounds view is refused by optimized code too", () => {
    const program = `
      import { hash } from "receipt-hash";
      const outcomes = new Set();
      for (let round = 0; round < 30; round++) {
        const outOfBounds = new Uint8Array(new ArrayBuffer(8, { maxByteLength: 16 }), 0, 8);
        for (let call = 0; call < 5000; call++) hash(outOfBounds, "binary");
        outOfBounds.buffer.resize(4);
        const detached = new Uint8Array(8);
        structuredClone(detached.buffer, { transfer: [detached.buffer] });
        for (const bytes of [detached, outOfBounds]) {
          try { outcomes.add(hash(bytes, "binary")); } catch (error) { outcomes.add(error.code); }
        }
      }
      console.log([...outcomes].join());`;
    const flags = ["--no-concurrent-recompilation", "--input-type=module", "--eval", program];
    expect(execFileSync(process.execPath, flags, { encoding: "utf8" })).toBe("invalid-argument\n");
  });
});

test("a pair is kept whole wherever a long chunk is split", () => {
  for (const prefix of ["", "x"]) {
    const long = prefix + "😀".repeat(9000);
    expect(createHasher("text").update("a").update(long).digest()).toBe(computeSha256(`a${long}`));
  }
});
