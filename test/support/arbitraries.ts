// Generators of awkward content, for the property tests and the fuzzer.
import fc from "fast-check";
import { buildProfile, toUtf8 } from "./common.ts";

const generateCharacterInRange = (min, max) =>
  fc.integer({ min, max }).map((codePoint) => String.fromCodePoint(codePoint));

/** Characters that were all assigned by Unicode 14, so that any supported host can be the oracle. */
export const character = fc.oneof(
  generateCharacterInRange(0x20, 0x7e),
  generateCharacterInRange(0x20, 0x7e),
  generateCharacterInRange(0x300, 0x36f),
  fc.oneof(
    generateCharacterInRange(0xa0, 0x24f),
    generateCharacterInRange(0x391, 0x4ff),
    generateCharacterInRange(0x591, 0x6ff),
    generateCharacterInRange(0x900, 0x9ff),
    generateCharacterInRange(0xe01, 0xe4e),
  ),
  fc.oneof(
    generateCharacterInRange(0x1100, 0x1112),
    generateCharacterInRange(0x1161, 0x1175),
    generateCharacterInRange(0x11a7, 0x11c2),
    generateCharacterInRange(0xac00, 0xd7a3),
  ),
  fc.oneof(
    generateCharacterInRange(0x1e00, 0x2130),
    generateCharacterInRange(0x3041, 0x30ff),
    generateCharacterInRange(0xfb00, 0xfb4f),
    generateCharacterInRange(0xff01, 0xffee),
    generateCharacterInRange(0xf71, 0xf84),
  ),
  fc.oneof(
    generateCharacterInRange(0x1d15e, 0x1d1c0),
    generateCharacterInRange(0x1f600, 0x1f64f),
    generateCharacterInRange(0x2f800, 0x2fa1d),
    generateCharacterInRange(0x11099, 0x110ba),
  ),
  fc.constantFrom(
    ...'\r\r\n\t\0"\\/\x1f\x7f\ufeff\ufffd\ufdfa\ue000\uffff\u0b47\u0b3e\u0dd9\u0dcf\u0dca\u0344<=\u0338',
  ),
);

export const text = fc.string({ unit: character, maxLength: 80, size: "max" });
const shortText = fc.string({ unit: character, maxLength: 5 });

const generateDigits = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(..."00123456789999"), minLength, maxLength, size: "max" });
const integerPart = fc.oneof(
  fc.constant("0"),
  fc.tuple(fc.integer({ min: 1, max: 9 }), generateDigits(0, 22)).map((parts) => parts.join("")),
);
const makeOptional = (arbitrary) => fc.oneof(fc.constant(""), arbitrary);
const concatenate = (...parts) => fc.tuple(...parts).map((values) => values.join(""));

export const numberText = fc.oneof(
  fc.integer().map(String),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value.toExponential()),
  concatenate(
    makeOptional(fc.constant("-")),
    integerPart,
    makeOptional(concatenate(fc.constantFrom(".", ".00000", ".000000"), generateDigits(1, 22))),
    makeOptional(concatenate(fc.constantFrom("e", "E", "e+", "e-", "E-0"), fc.oneof(fc.nat(25), fc.nat(330)))),
  ),
);

const escapeCodeUnits = (text) =>
  text.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

function generateStringText(content, ...extras) {
  const fragment = fc.oneof(
    { weight: 4, arbitrary: content.map((value) => JSON.stringify(value).slice(1, -1)) },
    shortText.map(escapeCodeUnits),
    fc.constantFrom("\\/", "\\u00E9", "\\b\\f", "a shared prefix of keys ", "10", "9", "__proto__", ...extras),
  );
  return fc.array(fragment, { maxLength: 3 }).map((fragments) => `"${fragments.join("")}"`);
}

const whitespace = fc.constantFrom("", "", "", " ", "\r\n\t", `\n${" ".repeat(20)}`);

/** Well-formed JSON text, which may still be refused: for a duplicate key, say. */
function generateJsonText(...extras) {
  const padWithWhitespace = (arbitrary) => concatenate(whitespace, arbitrary, whitespace);
  return fc.letrec((tie) => ({
    value: padWithWhitespace(
      fc.oneof(
        { maxDepth: 4, depthSize: "large" },
        fc.oneof(numberText, generateStringText(text, ...extras), fc.constantFrom("true", "false", "null")),
        fc.array(tie("value"), { maxLength: 4 }).map((items) => `[${items}]`),
        fc
          .uniqueArray(fc.tuple(generateStringText(shortText, ...extras), whitespace, tie("value")), {
            maxLength: 9,
            selector: ([key]) => key,
          })
          .map((members) => `{${members.map(([key, gap, value]) => `${key}${gap}:${value}`)}}`),
      ),
    ),
  })).value;
}

export const jsonText = generateJsonText();
export const jsonTextWithSurrogates = generateJsonText("\\ud83d", "\\ude00", "\\ud83d\\r\\ude00");

export const generateBase64Text = (bytes) =>
  fc
    .tuple(bytes, fc.constantFrom("base64", "base64url"), fc.constantFrom(1, 7, 76, 1e6))
    .map(([content, alphabet, width]) =>
      Buffer.from(content)
        .toString(alphabet)
        .replace(new RegExp(`.{${width}}`, "g"), "$&\r\n"),
    );

const corruptingByte = fc.oneof(fc.nat(255), fc.constantFrom(...toUtf8('"\\,:[]{}0-.eu= ')));

/** Bytes with up to three of them changed, added or dropped. */
export const corruptBytes = (bytes) =>
  fc.tuple(bytes, fc.array(fc.tuple(fc.nat(), fc.nat(2), corruptingByte), { maxLength: 3 })).map(([content, edits]) => {
    const result = [...content];
    for (const [position, kind, byte] of edits)
      result.splice(position % (result.length + 1), kind && 1, ...(kind === 2 ? [] : [byte]));
    return Uint8Array.from(result);
  });

export const chunkSizes = fc.array(fc.integer({ min: 1, max: 70 }), { minLength: 1, maxLength: 6 });
export const normalization = fc.constantFrom("none", "none", "NFC", "NFD", "NFKC", "NFKD", "strip-cr", "NFC+strip-cr");
const profileDialect = fc.constantFrom("rfc-8785-jcs", "signatrust-deterministic-json-v1");

const generateCases = (encoding, dialect, bytes) =>
  fc.record({
    profile: fc.tuple(encoding, normalization, dialect).map((fields) => buildProfile(...fields)),
    content: corruptBytes(bytes),
  });
const unencoded = fc.constantFrom("utf-8", "binary");

/** Profiles with content for them, often damaged. */
export const CASES = {
  text: generateCases(unencoded, fc.constant("none"), text.map(toUtf8)),
  base64: generateCases(
    fc.constant("base64"),
    fc.constant("none"),
    generateBase64Text(fc.oneof(text.map(toUtf8), fc.uint8Array())).map(toUtf8),
  ),
  json: generateCases(unencoded, profileDialect, jsonTextWithSurrogates.map(toUtf8)),
  "JSON in base64": generateCases(
    fc.constant("base64"),
    profileDialect,
    generateBase64Text(corruptBytes(jsonText.map(toUtf8))).map(toUtf8),
  ),
};
