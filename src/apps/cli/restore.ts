import type { Command } from "commander";
import { restoreLedger } from "../../ledger/archive/restore.ts";
import { openBucket } from "../../node/buckets/open.ts";
import { LEDGER_HELP, openLedgerStore } from "../../node/ledger/open-store.ts";

async function runRestore(flags: { ledger: string; archive: string }): Promise<void> {
  const archive = openBucket(flags.archive, { mustExist: true });
  await restoreLedger(await openLedgerStore(flags.ledger, { create: true }), archive);
}

export function addRestoreCommand(program: Command): void {
  program
    .command("restore")
    .description("make an empty or outdated ledger continue from its archive")
    .requiredOption("--ledger <ledger>", LEDGER_HELP)
    .requiredOption("--archive <bucket>", "a directory or an s3:// URL")
    .addHelpText("after", "\nStop the ledger's writers first. If it is interrupted, run it again.")
    .action(runRestore);
}
