// The WebAssembly kernels against the `js` engine.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Random } from "../../../bench/random.ts";
import { generateText, SCRIPTS } from "../../../bench/texts.ts";
import { WINDOW_SIZE } from "../../../src/core/abi.ts";
import { canonicalizeToString } from "../../../src/hash/canonical.ts";
import { PROFILE_CHOICES } from "../../../src/hash/profile/schema.ts";
import { hash, parseJson, parseProfile } from "../../../src/index.ts";
import { jsonTextWithSurrogates, text } from "../../support/arbitraries.ts";
import { buildProfile, captureOutcome, LEGACY, splitIntoChunks } from "../../support/common.ts";
import { canonicalizeChunks, hashThroughEngine } from "../../support/pipelines.ts";
import { generateString, generateValue } from "../../support/random-content.ts";
import { HASHING_VECTORS } from "../../support/vector-suite.ts";
import { createMutationTarget, pickChunkSizes } from "../target.ts";

const prose = SCRIPTS.flatMap((script) => [generateText(script, 300), generateText(script, 300).normalize("NFD")]);
const texts = [...fc.sample(text, { seed: 1, numRuns: 1000 }), ...Array(30).fill(prose).flat()];
const generateManyKeyObject = (random) => {
  const pieces = Array.from({ length: 3 }, () =>
    random.pick(["", "key ", "\0", "\x01", "\n", "\\", "é", "ê", "😀", "\uff5a"]),
  );
  const generateKey = (index) =>
    JSON.stringify(
      `${pieces[0]}${Array.from({ length: random.nextInteger(1, 9) }, () => random.pick(pieces)).join("")}${index}`,
    );
  return `{${Array.from({ length: random.nextInteger(2, 200) }, (_, index) => `${generateKey(index)}:0`)}}`;
};
const documents = [
  ...fc.sample(jsonTextWithSurrogates, { seed: 1, numRuns: 3000 }),
  ...Array.from({ length: 200 }, (_, seed) => generateManyKeyObject(new Random(seed))),
];

function createEngineComparison(encoding, dialects) {
  return (input, random) => {
    const profile = buildProfile(encoding, random.pick(PROFILE_CHOICES.normalization), random.pick(dialects));
    // Occasionally shift the input across a window boundary.
    const content = random.nextBoolean(0.02)
      ? Buffer.concat([Buffer.alloc(WINDOW_SIZE - random.nextInteger(0, Math.min(input.length, 999)), " "), input])
      : input;
    const roundIntegers = random.nextBoolean(0.7);
    const expected = captureOutcome(() => hash(content, profile, { engine: "js", roundIntegers }));
    assert.deepEqual(
      captureOutcome(() => hash(content, profile, { engine: "wasm", roundIntegers })),
      expected,
      JSON.stringify(profile),
    );
    const engine = random.nextBoolean(0.8) ? "wasm" : "js";
    const interrupt = () => random.nextBoolean(0.1) && hash('{"b":1,"a":2}', "json");
    assert.deepEqual(
      hashThroughEngine(
        splitIntoChunks(content, pickChunkSizes(random)),
        profile,
        { engine, roundIntegers },
        interrupt,
      ),
      expected,
      JSON.stringify(profile),
    );
  };
}

function assertEnginesAgree(computeResult) {
  const [actual, expected] = ["wasm", "js"].map((engine) => captureOutcome(() => computeResult(engine)));
  assert.deepEqual(actual, expected);
}

const DIALECTS = PROFILE_CHOICES.canonicalization_profile;
export const targets = [
  createMutationTarget("UTF-8", texts, createEngineComparison("utf-8", ["none"])),
  createMutationTarget(
    "base64",
    [...texts, ...documents].map((each) => Buffer.from(each).toString("base64")),
    createEngineComparison("base64", DIALECTS),
  ),
  createMutationTarget("JSON", documents, createEngineComparison("utf-8", DIALECTS.slice(1))),
  createMutationTarget("legacy JSON", documents, (input, random) =>
    assert.deepEqual(
      canonicalizeChunks(splitIntoChunks(input, pickChunkSizes(random)), LEGACY, "wasm"),
      canonicalizeChunks([input], LEGACY, "js"),
    ),
  ),
  {
    name: "strings",
    run(random) {
      const content = generateString(random, random.pick([40, 400, 400, 400, 50_000]), random.nextBoolean(0.3));
      const profile = buildProfile("utf-8", random.pick(PROFILE_CHOICES.normalization));
      assertEnginesAgree((engine) => hash(content, profile, { engine }));
    },
  },
  {
    name: "JS values",
    run(random) {
      const value = generateValue(random, random.nextBoolean(0.3));
      const dialect = random.pick([...DIALECTS.slice(1), LEGACY]);
      assertEnginesAgree((engine) => canonicalizeToString(value, dialect, engine));
    },
  },
  createMutationTarget(
    "profile",
    HASHING_VECTORS.map(({ profile }) => JSON.stringify(profile)),
    (input) => captureOutcome(() => hash(input, parseProfile(parseJson(input)))),
  ),
];
