import type { Command } from "commander";
import { createInvalidArgumentError, quoteText, ReceiptHashError } from "../../core/errors.ts";
import { isRfc3339, parseTimestamp } from "../../core/time.ts";
import { importPrivateKey } from "../../keys/import-key.ts";
import { prepareSigner } from "../../keys/signer.ts";
import { archiveReceipts } from "../../ledger/archive/archiver.ts";
import { formatVerifierKey } from "../../log/checkpoint.ts";
import { openBucket } from "../../node/buckets/open.ts";
import { LEDGER_HELP, openLedgerStore } from "../../node/ledger/open-store.ts";
import { getReceiptKey } from "../../records/receipt/seal.ts";
import { parseFile, printOutput, reportError } from "./io.ts";

interface Flags {
  ledger: string;
  archive: string;
  privateKey: string;
  origin: string;
  tsaUrl?: string;
  pruneBefore?: Date;
}

function parseDate(text: string): Date {
  const timestamp = text.length === "YYYY-MM-DD".length ? `${text}T00:00:00Z` : text;
  if (isRfc3339(timestamp)) return new Date(parseTimestamp(timestamp));
  throw createInvalidArgumentError(
    `--prune-before must be a date such as 2027-01-31 or 2027-01-31T12:00:00Z, not ${quoteText(text)}`,
  );
}

async function runArchive({ ledger, archive, privateKey, ...options }: Flags): Promise<void> {
  const signer = await prepareSigner({ signer: await parseFile(privateKey, importPrivateKey) });
  const publicKey = getReceiptKey(signer);
  const reportProblem = (problem: string): void => reportError(new ReceiptHashError("archive-incomplete", problem));
  const result = await archiveReceipts(
    await openLedgerStore(ledger),
    signer,
    openBucket(archive),
    options,
    reportProblem,
  );
  await printOutput(result.checkpoint);
  process.stderr.write(`${formatVerifierKey(options.origin, publicKey)}\n`);
}

export function addArchiveCommand(program: Command): void {
  program
    .command("archive")
    .description("add a ledger's new receipts to its transparency log, and print the signed checkpoint")
    .requiredOption("--ledger <ledger>", LEDGER_HELP)
    .requiredOption("--archive <bucket>", "a directory or an s3:// URL")
    .requiredOption("--private-key <file>", "the ledger's Ed25519 key")
    .requiredOption("--origin <name>", "the log's permanent name, such as example.com/receipts")
    .option("--tsa-url <url>", "an RFC 3161 authority, to timestamp the checkpoint")
    .option("--prune-before <date>", "remove archived receipts older than this from the ledger", parseDate)
    .addHelpText("after", "\nThe log's C2SP verifier key is printed on standard error.")
    .action(runArchive);
}
