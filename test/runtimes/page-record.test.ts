// The offline verifier, given one record and its files.
import { generateKeyPairSync, sign } from "node:crypto";
import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { createProfile, hash, saltedProfile } from "../../src/index.ts";
import { computeSha256 } from "../support/common.ts";
import {
  createEnvelope,
  createProvenance,
  createReceipt,
  formatJsonLines,
  ISSUER,
  UNTRUSTED_SIGNER,
} from "../support/records.ts";
import { expectAccessible, MARKUP, openTrustedVerifier, openVerifier, saveScreenshots } from "./page-harness.ts";

const RECEIPT = createReceipt();
const FULLY_VERIFIED_HEADLINE = "Verified Not checked: chains";
const FILES = { "receipt.json": JSON.stringify(RECEIPT), "prompt.txt": "input 1\n", "answer.json": '{ "n": 1.0 }' };

test("it shows what it took each file for, and who decided what and when", async () => {
  const { page, roles, headline, text } = await openTrustedVerifier(FILES);
  expect(await roles()).toEqual({
    "receipt.json": "records",
    "prompt.txt": "input",
    "answer.json": "output",
    "issuer.pub": "key",
  });
  expect(await headline()).toBe(FULLY_VERIFIED_HEADLINE);
  expect(await text()).toMatch(
    /What was decided\?\s+review\s+By which model\?\s+example large 1\s+Agent: Triage \(agent-1\)\s+Is this the true prompt\?\s+✓ Yes/,
  );
  expect(await page.locator(".checks .passed").count()).toBe(5);
  await expectAccessible(page);
  await saveScreenshots(page, "verifier-record");
});

test("a key is trusted only while the user says so, and only those bytes", async () => {
  const { give, trust, write, click, headline, text, row } = await openVerifier(FILES);
  await give("receipt.json", "issuer.pub");
  expect(await headline()).toMatch(/^Incomplete/);
  expect(await text()).toContain("only what the record claims");
  expect(await row("issuer.pub").innerText()).toContain(computeSha256(Buffer.from(ISSUER.spki, "base64")));
  await trust();
  expect(await headline()).toMatch(/^Verified/);
  write("issuer.pub", UNTRUSTED_SIGNER.publicPem);
  await give("issuer.pub");
  expect(await headline()).toMatch(/^Incomplete/);
  await trust();
  expect(await text()).toContain("untrusted-signer");
  await click("Remove issuer.pub");
  expect(await headline()).toMatch(/^Incomplete/);
});

test("a file that is edited and given again under its name fails", async () => {
  const { page, give, write, set, headline, text } = await openTrustedVerifier(FILES);
  expect(await page.inputValue("#files")).toBe("");
  write("answer.json", '{"n":2}');
  await set("roundIntegers", true);
  expect(await text()).toContain("answer.json has changed or moved since it was given");
  await give("answer.json");
  expect(await headline()).toMatch(/^Failed/);
  expect(await text()).toContain("Output: the content is not what was signed for");
});

test.each([
  ["JSON Lines", formatJsonLines([RECEIPT]), "Verified Not checked: content, chains"],
  ["an array", JSON.stringify([RECEIPT], null, 2), "Verified Not checked: content, chains"],
  [
    "a receipt with its content",
    JSON.stringify({ receipt: RECEIPT, input: "input 1\n", output: { n: 1 } }),
    FULLY_VERIFIED_HEADLINE,
  ],
  ["an envelope and no subject", JSON.stringify(createEnvelope(createProvenance())), "Verified Not checked: subjects"],
  [
    "markup in a receipt",
    JSON.stringify(createReceipt({ id: MARKUP, agent: { name: MARKUP } })),
    "Verified Not checked: content, chains",
  ],
])("the headline for %s says what was checked", async (_name, data, expected) => {
  const { page, headline } = await openTrustedVerifier({ data });
  expect(await headline()).toBe(expected);
  expect(await page.locator(".headline.verified").count()).toBe(Number(expected === FULLY_VERIFIED_HEADLINE));
});

test("a loose file is an envelope's subject", async () => {
  const { give, click, write, headline, roles } = await openTrustedVerifier({
    "a.json": JSON.stringify(createEnvelope(createProvenance())),
    weights: "model",
  });
  expect([await headline(), (await roles()).weights]).toEqual(["Verified", "subject"]);
  write("weights", "another");
  await give("weights");
  expect(await headline()).toBe("No verdict yet");
  await click("A Statement's subject");
  expect(await headline()).toBe("Failed");
});

test.each([
  ["ec", { namedCurve: "P-384" }, "sha384"],
  ["rsa", { modulusLength: 2048 }, "sha256"],
])("an envelope verifies under an %s key", async (type, options, digest) => {
  const { privateKey, publicKey } = generateKeyPairSync(type, options);
  const { headline } = await openTrustedVerifier({
    "a.json": JSON.stringify(createEnvelope(createProvenance(), { privateKey, hash: digest })),
    "issuer.pub": JSON.stringify(publicKey.export({ format: "jwk" })),
  });
  expect(await headline()).toMatch(/^Verified/);
});

test("one kind of secret serves as an hkdf key and as a salt", async () => {
  const [key, salt] = [Buffer.alloc(32, 0x91), Buffer.alloc(24, 0xa2)];
  const [input_profile, output_profile] = [
    saltedProfile("text", { key, info: "test" }),
    saltedProfile("json", { mode: "static", salt }),
  ];
  const input_hash = hash("input 1\n", input_profile, { key, receiptId: "STR-1" });
  const output_hash = hash('{"n":1}', output_profile, { salt });
  const receipt = createReceipt({ decision: { input_profile, output_profile, input_hash, output_hash } });
  const { headline } = await openTrustedVerifier({
    ...FILES,
    "receipt.json": JSON.stringify(receipt),
    "salt.bin": key,
    "b.bin": salt,
  });
  expect(await headline()).toBe(FULLY_VERIFIED_HEADLINE);
});

const hexSignature = sign(null, Buffer.from(RECEIPT.receipt_hash.slice(7)), ISSUER.privateKey).toString("base64");
const otherType = createProvenance({ predicateType: "https://example.org/v1" });
test.each([
  [
    "Accept the hex form",
    {
      ...FILES,
      "receipt.json": JSON.stringify({ ...RECEIPT, signature: { ...RECEIPT.signature, value: hexSignature } }),
    },
  ],
  [
    "Round large integers",
    {
      ...FILES,
      "receipt.json": JSON.stringify(createReceipt({ decision: { output_hash: computeSha256("9007199254740992") } })),
      "answer.json": "9007199254740993",
    },
  ],
  ["Accept plain DSSE", { "a.json": JSON.stringify(createEnvelope(otherType)) }],
  ["Assume text", { ...FILES, "receipt.json": JSON.stringify(createReceipt({ decision: { input_profile: null } })) }],
])("it offers “%s”, and names no flag", async (label, files) => {
  const { click, headline, text } = await openTrustedVerifier(files);
  expect(await headline()).not.toMatch(/^Verified/);
  expect(await text()).not.toMatch(/--[a-z]/);
  await click(label);
  expect(await headline()).toMatch(/^Verified/);
  expect(await text("#options summary")).toBe("Options (1 set)");
});

test("it names a swap of input and output, and undoes it", async () => {
  const { choose, click, headline, text } = await openTrustedVerifier(FILES);
  await choose("prompt.txt", "output");
  await choose("answer.json", "input");
  expect(await headline()).toMatch(/^Failed/);
  expect(await text("#advice")).toContain(
    "swapped. prompt.txt is taken for the output, but matches “The prompt (input)”.",
  );
  await click("Swap them");
  expect(await headline()).toBe(FULLY_VERIFIED_HEADLINE);
});

test("files whose names say nothing are assigned by their digests", async () => {
  const { roles, headline } = await openTrustedVerifier({
    "r.json": FILES["receipt.json"],
    a: '{"n":1}',
    b: "input 1\n",
    "README.md": "Hello",
  });
  expect(await roles()).toMatchObject({ a: "output", b: "input", "README.md": "other" });
  expect(await headline()).toBe(`${FULLY_VERIFIED_HEADLINE}, 1 other file`);
});

test.each([
  ["issuer.pub", "records", "issuer.pub looks like a key, but is taken for “Records”"],
  ["receipt.json", "key", "receipt.json holds records, but is taken for “Public key”"],
  ["receipt.json", "output", "receipt.json holds records, but is taken for “The answer (output)”"],
  ["prompt.txt", "records", "prompt.txt shows no sign of a receipt or an envelope"],
  ["prompt.txt", "head", "prompt.txt cannot serve as “Heads or a published checkpoint”"],
])("%s with the role %s gets advice", async (name, role, message) => {
  const { choose, text, page } = await openTrustedVerifier(FILES);
  await choose(name, role);
  expect(await text()).toContain(message);
  expect(await page.locator("[data-verdict=verified]").count()).toBe(0);
});

test("a record and a key may be pasted", async () => {
  const { page, after, trust, headline } = await openVerifier();
  const pasteText = (text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  };
  for (const text of [FILES["receipt.json"], ISSUER.spki]) await after(page.evaluate(pasteText, text));
  await trust("pasted text 2");
  expect(await headline()).toMatch(/^Verified/);
});

test("a private key is named, and cannot be trusted", async () => {
  const { give, row } = await openVerifier();
  await give("issuer.key");
  expect(await row("issuer.key").innerText()).toContain("this is a private key");
  expect(await row("issuer.key").getByRole("checkbox").count()).toBe(0);
});

test("after another page and back, what is used is what is shown", async () => {
  const { page, set, give, roles, headline, text } = await openTrustedVerifier(FILES);
  await set("predicateType", "https://example.org/v1");
  await page.goto("about:blank");
  await page.goBack();
  expect([await roles(), await text(), await page.inputValue("[name=predicateType]")]).toEqual([{}, "", ""]);
  await give("receipt.json");
  expect(await headline()).toBe("Incomplete Not checked: content, chains");
});

test("it reports each step of a large file", async () => {
  const size = 40 * 2 ** 20;
  const decision = { input_profile: createProfile("binary"), input_hash: computeSha256(Buffer.alloc(size)) };
  const { page, give, write } = await openTrustedVerifier({
    "receipt.json": JSON.stringify(createReceipt({ decision })),
  });
  truncateSync(write("input.bin", ""), size);
  // An observer is told of every change, however few of them are drawn.
  await page.evaluate(() => {
    globalThis.shares = [];
    new MutationObserver((changes) =>
      globalThis.shares.push(...changes.flatMap(({ oldValue }) => oldValue ?? [])),
    ).observe(document.querySelector("progress"), { attributeFilter: ["value"], attributeOldValue: true });
  });
  await give("input.bin");
  expect(await page.locator("[data-check=input] .passed").count()).toBe(1);
  const steps = Array.from({ length: 40 }, (_, step) => step / 40);
  expect((await page.evaluate(() => globalThis.shares)).map(Number)).toEqual(expect.arrayContaining(steps));
});
