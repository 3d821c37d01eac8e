import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import * as library from "../src/index.ts";
import { computeSha256, ENGINES, parseHex } from "./support/common.ts";
import { computePythonDigests, evaluateInPython } from "./support/python.ts";
import { createSuiteCases, decodeContent, HASHING_VECTORS } from "./support/vector-suite.ts";

/** A released vector never changes. New cases go in a new file, with a new line here. */
const RELEASED_CHECKSUMS = {
  "hasher-states.json": "sha256:ac66207a02c79a7dc1cd31711fa61a63b4811333b53aa6e4d6ced52c88601088",
  "json.json": "sha256:7d4be095544d18bd055e19b3c4af55810ad66776e44d9182c850448fa2833c84",
  "legacy.json": "sha256:b8e78034793db1efdbab70c4450cf3741147f6ea09fb430c267524ce0bfafc16",
  "profiles.json": "sha256:e66e1216d3dc4bd89a843793efcc34e7fa0c10d6e98d47ea83a4b28d8bba0c5d",
  "receipts.json": "sha256:e5c55d0963bc0a9e510c1bc31646ecee63051199edb5fa7c4c9950402f08f775",
  "statements.json": "sha256:e487bb8393b0c7508b649cd14433f25a7856359f21c0d060b8213590f87aac81",
  "text.json": "sha256:f00d463e9ba871bebc5d69c315b2dcd5a93dfbfb7cf7000bc323ce6fe82ef565",
};

test("the vectors are as they were released", () => {
  const files = readdirSync("vectors").filter((name) => name.endsWith(".json"));
  expect(Object.fromEntries(files.map((name) => [name, computeSha256(readFileSync(`vectors/${name}`))]))).toEqual(
    RELEASED_CHECKSUMS,
  );
});

test("each digest is that of the bytes the vector shows", () => {
  const vectorsWithDigest = HASHING_VECTORS.filter(({ digest }) => digest);
  expect(
    vectorsWithDigest.map(({ prefix = "", hashed }) => computeSha256(parseHex(prefix), decodeContent(hashed))),
  ).toEqual(vectorsWithDigest.map(({ digest }) => digest));
});

describe.each(ENGINES)("on %s", (engine) => {
  test.each(createSuiteCases(library, engine))("$name", async ({ run, expected }) =>
    expect(await run()).toEqual(expected),
  );
});

test("Python passes the hashing vectors, or says that its Unicode is too old", () => {
  const [version] = evaluateInPython('int(__import__("unicodedata").unidata_version.split(".")[0])', [0]);
  const expected = HASHING_VECTORS.map(({ digest, error, needsUnicode }) =>
    needsUnicode > version ? "unicode-version" : (digest ?? error.code),
  );
  const labelResults = (results) => results.map((result, index) => `${HASHING_VECTORS[index].name}: ${result}`);
  expect(labelResults(computePythonDigests(HASHING_VECTORS))).toEqual(labelResults(expected));
});
