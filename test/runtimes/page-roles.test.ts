// How the verifier assigns roles: by digest, then by name, and otherwise by asking.
import { hash as hashWithNode } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Random } from "../../bench/random.ts";
import { createProfile, hash, saltedProfile } from "../../src/index.ts";
import { createTar, createZip, prefixWithDirectory } from "../support/archives.ts";
import { computeSha256 } from "../support/common.ts";
import {
  createChain,
  createEnvelope,
  createProvenance,
  createReceipt,
  formatJsonLines,
  ISSUER,
  parseJsonOutput,
  UNTRUSTED_SIGNER,
} from "../support/records.ts";
import { expectAccessible, openTrustedVerifier, openVerifier, saveScreenshots } from "./page-harness.ts";

const BINARY = createProfile("binary");
const RECEIPT = JSON.stringify(createReceipt());
const CONTENT = { "prompt.txt": "input 1\n", "answer.txt": '{"n":1}' };
const VERIFIED = "Verified Not checked: chains";
const QUESTION = "No verdict yet";

const createDecision = (input, output) => ({
  input_profile: BINARY,
  output_profile: BINARY,
  input_hash: computeSha256(input),
  output_hash: computeSha256(output),
});
const createAttestation = (name, content, algorithm = "sha256") =>
  JSON.stringify(
    createEnvelope(
      createProvenance({ subject: [{ name, digest: { [algorithm]: hashWithNode(algorithm, content) } }] }),
    ),
  );

test.each(["tgz", "zip"])("a subject that is a %s is not read as records, whatever it holds", async (format) => {
  const pack = async (files) => (format === "zip" ? createZip(files) : gzipSync(await createTar(files)));
  const files = { "package.json": "{}", "fixtures/receipt.json": RECEIPT, "src/input.js": "payloadType" };
  const [name, subject] = [`library.${format}`, await pack(files)];
  const { give, write, headline, roles } = await openTrustedVerifier({
    "a.json": createAttestation(name, subject, "sha512"),
    [name]: subject,
  });
  expect([await headline(), (await roles())[name]]).toEqual(["Verified", "subject"]);
  write(name, await pack({ ...files, "package.json": "{ }" }));
  await give(name);
  expect(await headline()).toBe("Failed");
});

test("a changed README.md fails the Statement that names it", async () => {
  const { headline } = await openTrustedVerifier({
    "a.json": createAttestation("README.md", "one"),
    "README.md": "two",
  });
  expect(await headline()).toBe("Failed");
});

test.each(["sent", "sent.zip"])("a prompt and a changed answer inside %s are checked", async (name) => {
  const files = { "receipt.json": RECEIPT, ...CONTENT, "answer.txt": '{"n":2}' };
  const isDirectory = name === "sent";
  const { give, giveFolder, trust, text } = await openVerifier(
    isDirectory ? prefixWithDirectory(name, files) : { [name]: await createZip(files) },
  );
  await give("issuer.pub");
  await trust();
  await (isDirectory ? giveFolder(name) : give(name));
  expect(await text("#report")).toMatch(/Failed[\s\S]*true prompt\?\s+✓ Yes[\s\S]*true answer\?\s+✗ No/);
});

const MISLEADING_CONTENT = [
  `M${"ay I have a loan".repeat(5)}`,
  `Is this key safe?\n${UNTRUSTED_SIGNER.publicPem}`,
  UNTRUSTED_SIGNER.publicPem,
  '{"question": "what is a payloadType?"}',
  JSON.stringify(createReceipt({ id: "quoted" })),
  "ab".repeat(32),
  computeSha256("a"),
  Buffer.from("\ufeffApproved, with conditions", "utf16le"),
];
const MISLEADING_NAMES = [
  "secretary-prompt.txt",
  "claim.input.txt",
  "reply-to-request.txt",
  "notes.txt",
  "README.md",
  "salt.txt",
  "heads.json",
  "key.pem",
  "answer.txt",
  "prompt.txt",
];

test.each([0, 1, 2, 3, 4, 5, 6, 7])("content that has the digest is content, however it looks (%i)", async (index) => {
  const [input, output] = [MISLEADING_CONTENT[index], MISLEADING_CONTENT[(index + 3) % MISLEADING_CONTENT.length]];
  const [inputName, outputName] = [MISLEADING_NAMES[index], MISLEADING_NAMES[index + 2]];
  const { headline, roles } = await openTrustedVerifier({
    "r.json": JSON.stringify(createReceipt({ decision: createDecision(input, output) })),
    [inputName]: input,
    [outputName]: output,
  });
  expect([await headline(), await roles()]).toMatchObject([VERIFIED, { [inputName]: "input", [outputName]: "output" }]);
});

test("on random files with misleading names, no changed file passes, and the command agrees", async () => {
  const { give, trust, click, choose, roles, write, run, page } = await openVerifier();
  for (let seed = 0; seed < 25; seed++) {
    const random = new Random(seed);
    const unusedNames = [...MISLEADING_NAMES];
    const chain = createChain(random.nextInteger(1, 3));
    /** For each file: its true role, its name for `--content`, and whether it was changed. */
    const files = new Map();
    const receipts = [];
    for (const { id, sequence } of chain) {
      const sides = ["input", "output"].map((side) =>
        Buffer.concat([
          Buffer.from(random.pick(MISLEADING_CONTENT)),
          Buffer.from("\n".repeat(2 * sequence + Number(side === "input"))),
        ]),
      );
      receipts.push(
        createReceipt({
          sequence,
          previous_hash: receipts.at(-1)?.receipt_hash ?? null,
          decision: createDecision(...sides),
        }),
      );
      for (const [index, side] of ["input", "output"].entries()) {
        if (random.nextBoolean(0.1)) continue;
        const [name] = unusedNames.splice(random.nextInteger(0, unusedNames.length - 1), 1);
        const isChanged = random.nextBoolean(0.2);
        const bytes = isChanged ? Buffer.from(`changed ${name}`) : sides[index];
        write(name, bytes);
        write(`content-${seed}/${id}.${side}`, bytes);
        files.set(name, { role: chain.length > 1 ? `${side} ${id}` : side, isChanged });
      }
    }
    write("receipts.jsonl", formatJsonLines(receipts));
    await give("receipts.jsonl", "issuer.pub", ...files.keys());
    await trust();
    const getVerdict = () => page.locator("#report .headline").getAttribute("data-verdict");
    const assignedRoles = await roles();
    for (const [name, { role, isChanged }] of files) {
      if (!isChanged) expect(assignedRoles[name], `seed ${seed}, ${name}`).toBe(role);
      else expect(await getVerdict(), `seed ${seed}, ${name}`).not.toBe("verified");
    }
    for (const [name, { role }] of files) if (assignedRoles[name] !== role) await choose(name, role);
    const command = `verify receipts.jsonl --public-key issuer.pub --json${files.size > 0 ? ` --content content-${seed}` : ""}`;
    expect(await getVerdict(), `seed ${seed}`).toBe(parseJsonOutput(run(command)).at(-1).summary.verdict);
    await click("Start again");
  }
});

test.each([
  ["a receipt", RECEIPT],
  ["an envelope", createAttestation("model", "weights")],
])("beside %s, an unrelated file is asked about, and then not checked", async (_name, record) => {
  const { click, headline, page } = await openTrustedVerifier({ "r.json": record, "cover-letter.pdf": "%PDF-1.7" });
  expect(await headline()).toBe(QUESTION);
  await expectAccessible(page);
  await saveScreenshots(page, "verifier-question");
  await click("Something else");
  expect(await headline()).toMatch(/^Verified .*1 other file/);
});

test.each([
  [{ "prompt.txt": CONTENT["prompt.txt"], "notes.txt": '{"n":2}' }, "The answer (output)", "Output"],
  [{ "message.txt": "changed" }, "The prompt (input)", "Input"],
  [{ ...CONTENT, "answer (1).txt": '{"n":2}' }, "The answer (output)", "one copy matches"],
])("a changed file whose name does not decide is asked about (%#)", async (files, answer, expected) => {
  const { click, headline, text } = await openTrustedVerifier({ "r.json": RECEIPT, ...files });
  expect(await headline()).toBe(QUESTION);
  await click(answer);
  expect(await headline()).toMatch(/^(?:Failed|Incomplete)/);
  expect(await text("#report")).toMatch(new RegExp(expected, "i"));
});

test("among two receipts, matching files are assigned, and it asks about the rest", async () => {
  const [first, second] = createChain(2).map((receipt) => JSON.stringify(receipt));
  const files = { "1.json": first, "2.json": second, "prompt.txt": "input 2\n", "answer.txt": "{}" };
  const { click, headline, roles } = await openTrustedVerifier(files);
  expect([await headline(), await roles()]).toMatchObject([
    QUESTION,
    { "prompt.txt": "input STR-2", "answer.txt": "" },
  ]);
  await click("The answer (output) of STR-2");
  expect(await headline()).toMatch(/^Failed/);
});

test("two loose receipts with a gap may be a sample", async () => {
  const [first, , third] = createChain(3).map((receipt) => JSON.stringify(receipt));
  const { click, headline, text } = await openTrustedVerifier({ "1.json": first, "3.json": third });
  expect(await text("#advice")).toContain("Is this only a sample?");
  await click("Check as a sample");
  expect(await headline()).toBe("Verified Not checked: content, chains");
});

test("a handover's content.zip is checked, and its heads are used once they are ticked", async () => {
  const chain = createChain(30);
  const content = chain.flatMap(({ id, sequence }) => [
    [`${id}.input`, `input ${sequence}\n`],
    [`${id}.output`, `{"n":${sequence}}`],
  ]);
  const handover = await createZip({
    "receipts.jsonl": formatJsonLines(chain),
    "content.zip": await createZip(Object.fromEntries(content)),
    "heads.json": JSON.stringify({ "agent-1": chain.at(-1).receipt_hash }),
  });
  const { trust, headline, text } = await openTrustedVerifier({ "sent.zip": handover });
  expect(await headline()).toBe("Verified Not checked: chain ends");
  expect(await text("#advice")).toContain("I trust these heads");
  await trust("sent.zip:heads.json");
  expect(await headline()).toBe("Verified");
});

test("the signer's key, listed but not ticked, is pointed at", async () => {
  const { give, trust, click, text, page } = await openVerifier({
    "r.json": RECEIPT,
    "old.pub": UNTRUSTED_SIGNER.publicPem,
  });
  await give("r.json", "old.pub", "issuer.pub");
  await trust("old.pub");
  expect(await text("#advice")).toMatch(/^issuer.pub is listed, but not used yet/);
  await click("Go to issuer.pub");
  expect(await page.evaluate(() => [document.activeElement.id, document.activeElement.checked])).toEqual([
    "trust issuer.pub",
    false,
  ]);
});

const SECRET = Buffer.alloc(32, 0x91);

function createSaltedFiles(input_profile) {
  const input_hash = hash(CONTENT["prompt.txt"], input_profile, { key: SECRET, receiptId: "STR-1" });
  return { ...CONTENT, "r.json": JSON.stringify(createReceipt({ decision: { input_profile, input_hash } })) };
}

test.each([
  [`${SECRET.toString("hex")}\n`, "decoded from hex"],
  [SECRET.toString("base64"), "decoded from base64"],
  [Buffer.concat([SECRET, Buffer.from("\n")]), "without its final newline"],
])("a secret is recognised by its commitment (%#)", async (secret, note) => {
  const files = { ...createSaltedFiles(saltedProfile("text", { key: SECRET })), "from-issuer.txt": secret };
  const { headline, row } = await openTrustedVerifier(files);
  expect([await headline(), await row("from-issuer.txt").innerText()]).toEqual([
    VERIFIED,
    expect.stringContaining(note),
  ]);
});

test("without a commitment, a file that looks like a key is offered as the secret", async () => {
  const salt_reference = { source: "receipt.id", kdf: "hkdf-sha256", info: "content" };
  const files = createSaltedFiles(createProfile("text", { salt_mode: "hkdf", salt_reference }));
  const { click, headline } = await openTrustedVerifier({ ...files, "from-issuer.txt": SECRET.toString("hex") });
  await click("Use from-issuer.txt as the secret");
  expect(await headline()).toBe(VERIFIED);
});

test("a receipt below a greeting gets no verdict until the other text is removed", async () => {
  const { page, after, click, trust, headline, text } = await openVerifier();
  for (const pasted of [`Hi Sam,\n\n${RECEIPT}\n\nRegards`, ISSUER.publicPem]) {
    await page.getByLabel("Paste a record or a key").fill(pasted);
    await click("Add");
  }
  await after(trust("pasted text 2"));
  expect([await headline(), await text("#advice")]).toEqual([
    QUESTION,
    expect.stringContaining("Remove the other text"),
  ]);
  await click("Remove the other text");
  expect(await headline()).toMatch(/^Verified/);
});

test("an unrelated JSON file in a folder can be left out with one click", async () => {
  const files = { "a.jsonl": formatJsonLines(createChain(30)), "meta [1].json": "{}" };
  const { give, giveFolder, trust, click, headline } = await openVerifier(prefixWithDirectory("sent", files));
  await give("issuer.pub");
  await trust();
  await giveFolder("sent");
  await click("Leave out meta [1].json");
  expect(await headline()).toMatch(/^Verified .*1 excluded file/);
});

test("a receipt that is quoted in a prompt cannot turn an edited receipt into content", async () => {
  const edited = RECEIPT.replace("review", "denial");
  const prompt = JSON.stringify(
    createReceipt({ id: "forged", decision: createDecision(edited, "") }, UNTRUSTED_SIGNER),
  );
  const { headline, roles } = await openTrustedVerifier({
    "r.json": JSON.stringify(
      createReceipt({ id: "real", agent: { id: "b" }, decision: createDecision(prompt, "yes") }),
    ),
    "prompt.txt": prompt,
    "answer.txt": "yes",
    "edited.json": edited,
  });
  expect([await headline(), (await roles())["edited.json"]]).toEqual([expect.stringMatching(/^Failed/), "records"]);
});

test("among many loose receipts that are named by their hashes, the last is checked too", async () => {
  const chain = createChain(210);
  const edited = chain.with(-1, { ...chain.at(-1), metadata: { edited: true } });
  const { text } = await openTrustedVerifier(
    Object.fromEntries(edited.map((receipt) => [`${receipt.receipt_hash.slice(7)}.json`, JSON.stringify(receipt)])),
  );
  expect(await text(".totals")).toMatch(/^209\s+verified\s+0\s+incomplete\s+1\s+failed/);
});

test("beside a receipt's content, a subject whose first digest is SHA-1 is found", async () => {
  const digest = { sha1: hashWithNode("sha1", "weights"), sha256: hashWithNode("sha256", "weights") };
  const { headline } = await openTrustedVerifier({
    "a.json": JSON.stringify(createEnvelope(createProvenance({ subject: [{ name: "model", digest }] }))),
    "r.json": RECEIPT,
    "download.bin": "weights",
    ...CONTENT,
  });
  expect(await headline()).toBe("Verified Not checked: chain ends");
});
