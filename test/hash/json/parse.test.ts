import { expect, test } from "vitest";
import { assertParsableSize, MAX_PARSED_CONTAINERS, MAX_PARSED_VALUES } from "../../../src/hash/json/parse.ts";
import { parseJson, sealReceipt, signStatement } from "../../../src/index.ts";
import { ISSUER } from "../../support/records.ts";

const TOO_LARGE = { code: "too-large", message: expect.stringContaining("4,000,000 arrays and objects") };
const createArrayText = (element, count) => `[${`${element},`.repeat(count - 1)}${element}]`;

test("the limit on containers holds from both sides", () => {
  expect(() => assertParsableSize(createArrayText("{}", MAX_PARSED_CONTAINERS - 1))).not.toThrow();
  expect(() => parseJson(createArrayText("{}", MAX_PARSED_CONTAINERS))).toThrow(expect.objectContaining(TOO_LARGE));
});

test("the limit on values holds from both sides", () => {
  expect(() => assertParsableSize(createArrayText("0", MAX_PARSED_VALUES))).not.toThrow();
  expect(() => assertParsableSize(createArrayText("0", MAX_PARSED_VALUES + 1))).toThrow("40,000,000 values");
});

test("brackets inside a string are not counted, and those after an escaped backslash are", () => {
  const brackets = createArrayText("{}", MAX_PARSED_CONTAINERS);
  expect(parseJson(JSON.stringify(`\\"${brackets}`))).toHaveLength(brackets.length + 2);
  expect(() => parseJson(`["\\\\",${brackets}]`)).toThrow(expect.objectContaining(TOO_LARGE));
});

test("a record that could not be parsed is not signed", async () => {
  const metadata = { items: Array(MAX_PARSED_CONTAINERS).fill([]) };
  const options = { signer: ISSUER.privateKey };
  const subject = [{ name: "a", digest: { sha256: "a".repeat(64) } }];
  const statement = { _type: "https://in-toto.io/Statement/v1", subject, predicateType: "urn:a", predicate: metadata };
  await expect(signStatement(statement, options)).rejects.toMatchObject(TOO_LARGE);
  const model = { provider: "p", name: "n", version: "1" };
  const draft = { agent: { id: "a" }, model, decision: { type: "t" }, input: "a", output: "b", metadata };
  await expect(sealReceipt(draft, options)).rejects.toMatchObject(TOO_LARGE);
});
