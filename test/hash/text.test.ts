import { isUtf8 } from "node:buffer";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { WINDOW_SIZE } from "../../src/core/abi.ts";
import { createHasher, hash } from "../../src/index.ts";
import { chunkSizes, corruptBytes, generateBase64Text, text } from "../support/arbitraries.ts";
import {
  assertProperty,
  buildProfile,
  captureOutcome,
  computeSha256,
  ENGINES,
  FORMS,
  hashChunks,
  parseHex,
  splitIntoChunks,
  toUtf8,
} from "../support/common.ts";
import { hashThroughEngine } from "../support/pipelines.ts";

describe.each(ENGINES)("on %s", (engine) => {
  const options = { engine };

  test("each form matches the host's, for strings, bytes and chunks", () => {
    const property = fc.property(text, fc.constantFrom(...FORMS), chunkSizes, (content, form, sizes) => {
      const [profile, expected] = [buildProfile("utf-8", form), computeSha256(content.normalize(form))];
      expect(hash(content, profile, options)).toBe(expected);
      expect(hashChunks(splitIntoChunks(content, sizes), profile, options)).toBe(expected);
      expect(hashThroughEngine(splitIntoChunks(toUtf8(content), sizes), profile, options)).toBe(expected);
    });
    assertProperty(property);
  });

  test("text that is dense in one script matches the host's", () => {
    const rows = [0x400, 0x600, 0x900, 0xe00, 0xf00, 0x1100, 0x1e00, 0x1f00, 0x3000, 0xac00, 0xff00];
    const dense = fc.tuple(
      fc.constantFrom(...rows),
      fc.uint8Array({ minLength: 100, maxLength: 200 }),
      fc.constantFrom(0x7f, 0xff),
    );
    const property = fc.property(dense, fc.constantFrom(...FORMS), ([row, offsets, mask], form) => {
      const content = String.fromCharCode(...Array.from(offsets, (offset) => row + (offset & mask)));
      expect(hash(toUtf8(content), buildProfile("utf-8", form), options)).toBe(computeSha256(content.normalize(form)));
    });
    assertProperty(property, 1000);
  });

  test("long text of letters, marks and jamo from several scripts matches the host's", () => {
    const alphabets = [
      "aeoun êôưéạ\u0300\u0301\u0302\u0309\u031b\u0323\u0344",
      "αωιή \u0301\u0308\u0313\u0345",
      "\u1100\u1112\u1113\u1161\u1175\u1176\u11a7\u11a8\u11c2\u11c3가각 .",
      "कनडािे \u093c\u094d\u0951\u0958ক\u09c7\u09be\u09d7",
      "กนาีำ\u0e38\u0e39\u0e3a\u0e48\u0e49",
      "かはがカ漢、（ｶ\uff9e\u3099\u309a\u302a\uf900",
      "اويل \u064e\u0651\u0653\u0654\u06d6",
      "😀\u{1d165}\u{1d15e}\u{11099}\u{110ba}",
    ].map((letters) => [...letters]);
    const segment = fc
      .tuple(fc.constantFrom(...alphabets), fc.constantFrom(4, 6, 99), fc.uint8Array({ maxLength: 90, size: "max" }))
      .map(([letters, used, picks]) =>
        Array.from(picks, (pick) => letters[pick % (pick < 220 ? Math.min(used, letters.length) : letters.length)]),
      );
    const property = fc.property(fc.array(segment), fc.constantFrom(...FORMS), chunkSizes, (segments, form, sizes) => {
      const content = segments.flat().join("");
      const [profile, expected] = [buildProfile("utf-8", form), computeSha256(content.normalize(form))];
      expect(hash(toUtf8(content), profile, options)).toBe(expected);
      expect(hashThroughEngine(splitIntoChunks(toUtf8(content), sizes), profile, options)).toBe(expected);
    });
    assertProperty(property, 600);
  });

  test("any two bytes are judged as the host's decoder does, among characters of each length", () => {
    const edges = [
      0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf4, 0xf5,
    ];
    const pairs = edges.flatMap((first) =>
      edges.flatMap((second) => [
        [first, second],
        [first, second, 0x80],
      ]),
    );
    for (const context of ["ab", "é", "語", "😀"]) {
      for (const pair of pairs) {
        for (const before of [123, 124, 125, 126, 127, 128]) {
          const bytes = Buffer.concat([
            toUtf8(context + "x".repeat(before)).subarray(0, before),
            Buffer.from(pair),
            toUtf8(context),
          ]);
          const isAccepted = typeof captureOutcome(() => hash(bytes, buildProfile("utf-8"), options)) === "string";
          expect(isAccepted).toBe(isUtf8(bytes));
        }
      }
    }
  });

  test("UTF-8 is refused where the host's decoder first fails", () => {
    const property = fc.property(
      corruptBytes(text.filter((candidate) => !candidate.includes("\ufffd")).map(toUtf8)),
      (bytes) => {
        const [valid, ...rest] = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes).split("\ufffd");
        const result = captureOutcome(() => hash(bytes, buildProfile("utf-8"), options));
        expect(result.offset ?? result).toBe(rest.length ? toUtf8(valid).length : computeSha256(bytes));
      },
    );
    assertProperty(property);
  });

  test("base64 matches Buffer in both alphabets and any line length", () => {
    const property = fc.property(generateBase64Text(fc.uint8Array({ maxLength: 300, size: "max" })), (content) => {
      expect(hash(content, buildProfile("base64"), options)).toBe(computeSha256(Buffer.from(content, "base64")));
    });
    assertProperty(property);
  });

  test("base64 takes exactly its alphabets and ASCII whitespace, at every place in a vector", () => {
    for (let byte = 0; byte < 256; byte++) {
      const content = toUtf8("A".repeat(40)).with(byte % 17, byte);
      const isAllowed = /[\w+/\- \t\n\f\r]/.test(String.fromCharCode(byte));
      expect(
        typeof captureOutcome(() => hash(content, buildProfile("base64"), options)) === "string",
        `byte ${byte}`,
      ).toBe(isAllowed);
    }
  });

  test.each([
    [["n", "\u0303"], "ñ"],
    [["\u1102", "\u1161"], "나"],
    [["\ud83d", "\ude00"], "😀"],
    [[toUtf8("n"), "\u0303", parseHex("e282"), parseHex("ac")], "ñ€"],
    [[`${"x".repeat(9000)}\ud83d`, "", new Uint8Array(0), "\ude00"], `${"x".repeat(9000)}😀`],
  ])("chunks hash as if given whole (%#)", (chunks, joined) => {
    expect(hashChunks(chunks, "text", options)).toBe(computeSha256(joined));
  });

  test("a sequence at any place across a window's end is normalised whole", () => {
    const tail = "é\u0323\u1100\u1161\u11a8😀\ufdfa\r\n".repeat(2);
    for (let shift = 0; shift < 30; shift++) {
      const content = "x".repeat(WINDOW_SIZE - shift) + tail;
      for (const form of FORMS) {
        const expected = computeSha256(content.normalize(form));
        expect(
          [content, toUtf8(content)].map((candidate) => hash(candidate, buildProfile("utf-8", form), options)),
        ).toEqual([expected, expected]);
      }
    }
  });

  test("the characters that grow most fit the buffers", () => {
    const content = "\ufdfa".repeat(40_000);
    expect(hash(content, buildProfile("utf-8", "NFKD"), options)).toBe(computeSha256(content.normalize("NFKD")));
    expect(hash(`{"b":"${content}","a":0}`, buildProfile("utf-8", "NFKC", "rfc-8785-jcs"), options)).toBe(
      computeSha256(`{"a":0,"b":"${content.normalize("NFKC")}"}`),
    );
  });

  test("a lone surrogate is refused at its byte offset, however long the string", () => {
    for (const length of [0, 5, 500, WINDOW_SIZE - 1, 3 * WINDOW_SIZE]) {
      for (const lone of ["\ud83d", "\ude00x"]) {
        const content = `${"é".repeat(length)}${lone}`;
        const expected = { code: "lone-surrogate", offset: 2 * length };
        expect(captureOutcome(() => hash(content, "text", options))).toMatchObject(expected);
        expect(captureOutcome(() => hashChunks(splitIntoChunks(content, [999]), "text", options))).toMatchObject(
          expected,
        );
      }
    }
  });

  test("UTF-16 input is named as such", () => {
    for (const bytes of ["fffe6100", "feff0061"].map(parseHex)) {
      expect(hashThroughEngine(splitIntoChunks(bytes, [1]), "text", options).message).toMatch(
        /is UTF-16 and must be saved as UTF-8/,
      );
    }
  });

  test("a view with an offset, and an array from another realm, hash as their own bytes", () => {
    for (const bytes of [
      toUtf8("__abc__").subarray(2, 5),
      runInNewContext("new Uint8Array([0, 97, 98, 99]).subarray(1)"),
    ]) {
      for (const profile of ["binary", "text"]) {
        expect([hash(bytes, profile, options), createHasher(profile, options).update(bytes).digest()]).toEqual([
          computeSha256("abc"),
          computeSha256("abc"),
        ]);
      }
    }
  });
});

test.each([
  [() => hash(7, "text"), /a Uint8Array, an ArrayBuffer or a string, not Number/],
  [() => hash(new Uint16Array(2), "binary"), /not Uint16Array/],
  [() => hash("a", "text", { engine: "gpu" }), /engine must be/],
  [() => hash("a", "Text"), /"Text" is not a preset/],
  [() => hash("a"), /profile must be an object/],
])("a bad call says what is wrong (%#)", (call, message) => expect(call).toThrow(message));
