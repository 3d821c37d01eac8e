import type { Command } from "commander";
import { expectReceiptHashError } from "../../core/errors.ts";
import { Semaphore } from "../../core/semaphore.ts";
import { importPrivateKey } from "../../keys/import-key.ts";
import { openLedger } from "../../ledger/ledger.ts";
import { openBucket } from "../../node/buckets/open.ts";
import { LEDGER_HELP, openLedgerStore } from "../../node/ledger/open-store.ts";
import { parseFile, printJson, reportError } from "./io.ts";

interface Flags {
  ledger: string;
  content: string;
  privateKey: string;
  reason: string;
  agent?: string;
}

const MAX_CONCURRENT_ERASURES = 32;

/** An id that fails is reported, and the others are still erased. */
async function runErase(ids: string[], flags: Flags): Promise<void> {
  const signer = await parseFile(flags.privateKey, importPrivateKey);
  const content = openBucket(flags.content, { mustExist: true });
  const ledger = await openLedger(await openLedgerStore(flags.ledger), { signer, content });
  const options = { reason: flags.reason, agent: flags.agent === undefined ? undefined : { id: flags.agent } };
  const semaphore = new Semaphore(MAX_CONCURRENT_ERASURES);
  const results = await Promise.allSettled(
    ids.map((id) => semaphore.runExclusive(() => ledger.eraseContent(id, options))),
  );
  await ledger.close();
  for (const [index, result] of results.entries()) {
    if (result.status === "fulfilled") await printJson(result.value);
    else reportError(expectReceiptHashError(result.reason), ids[index]);
  }
}

export function addEraseCommand(program: Command): void {
  program
    .command("erase")
    .description("record an erasure in the ledger, delete the content, and print the erasure receipt")
    .argument("<id...>", "the ids of the receipts whose content is erased")
    .requiredOption("--ledger <ledger>", LEDGER_HELP)
    .requiredOption("--content <bucket>", "the directory or s3:// URL with the content")
    .requiredOption("--private-key <file>", "the ledger's Ed25519 key")
    .requiredOption("--reason <text>", "shown to auditors, and never erasable")
    .option("--agent <id>", "the chain that records the erasure (default: that of the erased receipt)")
    .addHelpText("after", "\nAfter a failure, run the same command again.")
    .action(runErase);
}
