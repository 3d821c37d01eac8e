import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { PROFILE_CHOICES } from "../../src/hash/profile/schema.ts";
import { explainMismatch, hash, saltedProfile } from "../../src/index.ts";
import { assertProperty, buildProfile, captureOutcome, computeSha256 } from "../support/common.ts";
import { evaluateInPython } from "../support/python.ts";

const DOCUMENT = '{"z": "\\u00e9 😀, \\/: \\u007f", "10": [1.0, 1e-7, true],\n "9": {"b": null, "a": "\\\\"}}';

test.each([
  ["plain", "plain", { encoding: "binary" }, []],
  ["e\u0301", "é", { normalization: "NFC" }, []],
  ["\ufb01", "fi", { normalization: "NFKC" }, []],
  ["aGk=", "hi", { encoding: "base64" }, []],
  ['{"b": 1, "a": 2}', '{"a":2,"b":1}', { canonicalization_profile: "rfc-8785-jcs" }, []],
  ['{"😀":1,"\uff5a":2}', '{"\uff5a":2,"😀":1}', { canonicalization_profile: "signatrust-deterministic-json-v1" }, []],
  [Buffer.from("ff0d0a", "hex"), Buffer.from("ff0a", "hex"), { encoding: "binary", normalization: "strip-cr" }, []],
  ["a\nb", "a\r\nb", {}, ["crlf-line-ends"]],
  ["\ufeffa\r\nb\r\n", "a\nb", {}, ["final-newline-removed", "lf-line-ends", "bom-removed"]],
  ["e\u0301", "\ufeffé\n", { normalization: "NFC" }, ["final-newline-added", "bom-added"]],
  ['{"b": 0, "10": 0, "9": 0, "a": 0}', '{"9":0,"10":0,"a":0,"b":0}', {}, ["integer-keys-first"]],
  ["[ 9007199254740993 ]", "[9007199254740992]", {}, ["integers-rounded"]],
  ['{"b": "e\\u0301", "a": "e\u0301"}', '{"a":"é","b":"e\u0301"}', {}, ["json-text-normalized"]],
  ['{"f": 1, "e\u0301": 2}', '{"é":2,"f":1}', {}, ["json-text-normalized"]],
  ['{"b": 1.0, "a": 2}', '{"b":1,"a":2}', {}, ["json-stringify"]],
])("finds what turned %j into %j", async (content, hashed, profile, accidents) => {
  const explanation = await explainMismatch(content, computeSha256(hashed));
  expect(explanation).toMatchObject({ profile, accidents });
  if (!accidents.length) expect(hash(Buffer.from(content), explanation.profile)).toBe(computeSha256(hashed));
});

test("finds each spelling of Python's json.dumps", async () => {
  const booleans = [true, false];
  const options = booleans.flatMap((sort_keys) =>
    booleans.flatMap((ensure_ascii) =>
      [null, [",", ":"]].map((separators) => ({ sort_keys, ensure_ascii, separators })),
    ),
  );
  const texts = evaluateInPython(
    "json.dumps(json.loads(case[0]), **case[1])",
    options.map((option) => [DOCUMENT, option]),
  );
  for (const [index, text] of texts.entries()) {
    const explanation = await explainMismatch(DOCUMENT, computeSha256(text));
    expect(explanation?.accidents, text).toEqual(["python-json-dumps"]);
    expect(explanation.description.includes("sort_keys=True")).toBe(options[index].sort_keys);
  }
});

test("keeps the expected profile's salt, and prefers an accident under it", async () => {
  const salt = Buffer.alloc(16, 1);
  const profile = saltedProfile("text", { mode: "static", salt });
  expect(await explainMismatch("a\r\n", computeSha256(salt, "a\n"), { profile, salt })).toMatchObject({
    profile,
    accidents: ["lf-line-ends"],
  });
});

test("finds nothing for changed content, and refuses what is no digest", async () => {
  expect(await explainMismatch(DOCUMENT, computeSha256("other").slice(7).toUpperCase())).toBeUndefined();
  await expect(explainMismatch("a", "md5:00")).rejects.toThrow("64 hex digits");
});

const keys = fc.oneof(
  fc.constantFrom("0", "7", "10", "01", "4294967294", "4294967295", ""),
  fc.string({ unit: "binary" }),
);
const { value: values } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom('":', "\\", "e\u0301\r", "\ufb01,"), fc.integer()),
    fc.array(tie("value"), { maxLength: 3 }),
    fc
      .uniqueArray(fc.tuple(keys, tie("value")), { maxLength: 4, selector: ([key]) => key })
      .map((pairs) => ({ pairs })),
  ),
}));
/** Unlike JSON.stringify, this leaves integer-like keys where they are. */
const serializeValue = (value) =>
  Array.isArray(value)
    ? `[ ${value.map(serializeValue)}]`
    : value.pairs
      ? `{${value.pairs.map(([key, member]) => `${JSON.stringify(key)}\n : ${serializeValue(member)}`)} }`
      : JSON.stringify(value);

test("no shortcut hides a profile, or a spelling of JSON.stringify", () => {
  const profiles = fc.tuple(
    ...["encoding", "normalization", "canonicalization_profile"].map((field) =>
      fc.constantFrom(...PROFILE_CHOICES[field]),
    ),
  );
  const property = fc.asyncProperty(values.map(serializeValue), profiles, async (text, fields) => {
    const content = Buffer.from(fields[0] === "base64" ? Buffer.from(text).toString("base64") : text);
    const digest = captureOutcome(() => hash(content, buildProfile(...fields)));
    if (typeof digest === "string")
      expect(hash(content, (await explainMismatch(content, digest)).profile)).toBe(digest);
    for (const indent of [0, 2]) {
      expect(await explainMismatch(text, computeSha256(JSON.stringify(JSON.parse(text), null, indent)))).toBeDefined();
    }
  });
  return assertProperty(property);
});

test("finds spellings of JSON that is longer than any buffer", async () => {
  const value = Array.from({ length: 3000 }, (_, index) => ({ z: "é😀".repeat(index % 40), a: [index, {}] }));
  const text = JSON.stringify([...value, "語".repeat(40000)], null, 1);
  const [python] = evaluateInPython("json.dumps(json.loads(case))", [text]);
  expect((await explainMismatch(text, computeSha256(python))).accidents).toEqual(["python-json-dumps"]);
  const indented = JSON.stringify(JSON.parse(text), null, 2);
  expect((await explainMismatch(text, computeSha256(indented))).description).toContain("null, 2");
});

test("gives no explanation, and no error, for JSON too deep to indent or with too many marks", async () => {
  const deep = `${"[".repeat(999)}${"0,".repeat(500_000)}0${"]".repeat(999)}`;
  for (const text of [deep, `"a${"\u0301".repeat(2000)}"`]) {
    expect(await explainMismatch(text, computeSha256("other"), { profile: "json" })).toBeUndefined();
  }
});

test("reads the content before it returns", async () => {
  const content = Buffer.from("a\r\nb");
  const pendingExplanation = explainMismatch(content, computeSha256("a\nb"), { profile: "text" });
  content.fill(0);
  expect((await pendingExplanation).accidents).toEqual(["lf-line-ends"]);
});

test("honours a signal that aborts before or during the search", async () => {
  const explainWith = (signal) => explainMismatch("a\n".repeat(1e6), computeSha256("other"), { signal });
  await expect(explainWith(AbortSignal.abort(new Error("before")))).rejects.toThrow("before");
  // The clock advances at each read, so that a time slice ends whatever the machine's speed.
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now++);
  onTestFinished(() => clock.mockRestore());
  const controller = new AbortController();
  setImmediate(() => controller.abort(new Error("during")));
  await expect(explainWith(controller.signal)).rejects.toThrow("during");
});
