import { type Command, Option } from "commander";
import { createInvalidArgumentError, expectReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { parseJson } from "../../hash/canonical.ts";
import type { Secrets } from "../../hash/profile/salt.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";
import { importPrivateKey } from "../../keys/import-key.ts";
import { type LedgerOptions, openLedger } from "../../ledger/ledger.ts";
import { openBucket } from "../../node/buckets/open.ts";
import { getInputStats, readInputChunks, runFileOperation } from "../../node/files.ts";
import { readLastObject } from "../../node/ledger/last-receipt.ts";
import { LEDGER_HELP, openLedgerStore } from "../../node/ledger/open-store.ts";
import { saltSideProfile } from "../../records/receipt/draft-content.ts";
import { computeReceiptHash, type Receipt, SIDES, validateReceiptProjection } from "../../records/receipt/format.ts";
import { type ReceiptDraft, sealReceipt } from "../../records/receipt/seal.ts";
import {
  addSecretFlags,
  createRoundIntegersOption,
  PROFILE_HELP,
  readProfile,
  readSecrets,
  type SecretFlags,
} from "./flags.ts";
import { parseFile, printJson } from "./io.ts";

interface Flags extends SecretFlags {
  privateKey: string;
  input: string;
  output: string;
  inputProfile?: string;
  outputProfile?: string;
  previous?: string;
  ledger?: string;
  content?: string;
  agent?: string;
  model?: string;
  decision?: string;
  id?: string;
  roundIntegers?: boolean;
}

type Members = Pick<ReceiptDraft, "agent" | "model" | "decision" | "metadata" | "id" | "timestamp" | "sequence">;

function parseMembers(bytes: Uint8Array): Partial<Members> {
  const members = parseJson(bytes);
  checkPropertyNames(members, ["agent", "model", "decision", "metadata", "id", "timestamp", "sequence"], "the draft");
  return members as Partial<Members>;
}

/** The last receipt of a file. An empty file has none, so a chain starts. */
function readPrevious(path: string): Receipt | undefined {
  try {
    const bytes = runFileOperation(path, () => readLastObject(path));
    if (!bytes) return undefined;
    const receipt: unknown = parseJson(bytes);
    validateReceiptProjection(receipt);
    if (computeReceiptHash(receipt) === receipt.receipt_hash) return receipt as Receipt;
    throw createInvalidArgumentError("it does not match its receipt_hash");
  } catch (error) {
    const { code, reason } = expectReceiptHashError(error);
    throw code === "unreadable"
      ? error
      : createInvalidArgumentError(`the last receipt of ${path} cannot be continued: ${reason}`);
  }
}

async function appendToLedger(location: string, draft: ReceiptDraft, options: LedgerOptions): Promise<Receipt> {
  const ledger = await openLedger(await openLedgerStore(location, { create: true }), options);
  try {
    return await ledger.append(draft);
  } finally {
    await ledger.close();
  }
}

async function readMembers(path: string | undefined, flags: Flags): Promise<Members> {
  const draft = path === undefined ? {} : await parseFile(path, parseMembers);
  const agent = flags.agent === undefined ? draft.agent : { ...draft.agent, id: flags.agent };
  const model = flags.model === undefined ? draft.model : { ...draft.model, name: flags.model };
  const decision = flags.decision === undefined ? draft.decision : { ...draft.decision, type: flags.decision };
  if (!agent || !model || !decision)
    throw createInvalidArgumentError("give --agent, --model and --decision, or a draft that has them");
  return { ...draft, agent, model, decision, id: flags.id ?? draft.id };
}

/** A secret salts both sides if neither profile is salted, and otherwise a side that names none. */
async function readProfiles(flags: Flags, secrets: Secrets): Promise<HashingProfile[]> {
  const names = [flags.inputProfile, flags.outputProfile];
  const profiles = await Promise.all(names.map((name) => readProfile(name ?? "binary")));
  // A content bucket gives each receipt a salt key of its own instead.
  if (flags.content !== undefined) return profiles;
  const isUnsalted = profiles.every(({ salt_mode }) => salt_mode === "none");
  return profiles.map((profile, index) =>
    isUnsalted || names[index] === undefined ? saltSideProfile(profile, SIDES[index], secrets) : profile,
  );
}

async function runSeal(path: string | undefined, flags: Flags): Promise<void> {
  if (flags.content !== undefined && flags.ledger === undefined)
    throw createInvalidArgumentError("--content needs --ledger");
  if (flags.input === "-" && flags.output === "-")
    throw createInvalidArgumentError("only one of --input and --output can be standard input");
  // A missing file is refused before the other one is read.
  for (const side of SIDES) getInputStats(flags[side]);
  const secrets = await readSecrets(flags);
  const [inputProfile, outputProfile] = await readProfiles(flags, secrets);
  const draft = {
    ...(await readMembers(path, flags)),
    input: readInputChunks(flags.input),
    output: readInputChunks(flags.output),
    inputProfile,
    outputProfile,
  };
  const signer = await parseFile(flags.privateKey, importPrivateKey);
  const options = { signer, roundIntegers: flags.roundIntegers, ...secrets };
  const content = flags.content === undefined ? undefined : openBucket(flags.content);
  if (flags.ledger !== undefined) return printJson(await appendToLedger(flags.ledger, draft, { ...options, content }));
  const previous = flags.previous === undefined ? undefined : readPrevious(flags.previous);
  return printJson(await sealReceipt({ ...draft, previous }, options));
}

export function addSealCommand(program: Command): void {
  const command = program
    .command("seal")
    .description("hash a decision's input and output, and print a signed receipt on one line")
    .argument("[draft]", "a JSON file with agent, model, decision and perhaps metadata, id, timestamp and sequence")
    .requiredOption("--private-key <file>", "an Ed25519 key from keygen")
    .requiredOption("--input <file>", "what the model was given")
    .requiredOption("--output <file>", "what it produced")
    .option("--input-profile <preset|file>", `${PROFILE_HELP} (default: binary)`)
    .option("--output-profile <preset|file>", "the same for the output")
    .option("--agent <id>", "the agent's id")
    .option("--model <name>", "the model's name")
    .option("--decision <type>", "the kind of decision")
    .option("--id <id>", "the receipt's id (default: random); with --ledger, it makes the command safe to repeat")
    .option("--ledger <ledger>", `the ledger to append to, created if need be: ${LEDGER_HELP}`)
    .option("--content <bucket>", "store the input, the output and a salt key in this directory or s3:// URL")
    .addOption(
      new Option(
        "--previous <file>",
        "without a ledger: the receipt before this one, or a file that ends in it",
      ).conflicts("ledger"),
    );
  addSecretFlags(command)
    .addOption(createRoundIntegersOption())
    .addHelpText(
      "after",
      "\nWithout --content, --key-file salts under hkdf and --salt-file under static: both sides if neither\n" +
        "profile is salted, or else a side that names no profile.\n\nExample:\n" +
        "  receipt-hash seal --ledger receipts --private-key signer.key --agent triage --model large --decision review \\\n" +
        "    --input prompt.txt --input-profile text --output answer.json --output-profile json",
    )
    .action(runSeal);
}
