import type { Command } from "commander";
import { quoteText } from "../../core/errors.ts";
import { createInclusionProof } from "../../ledger/archive/prove.ts";
import { formatCheckpoint, parseCheckpoint } from "../../log/checkpoint.ts";
import { openBucket } from "../../node/buckets/open.ts";
import { SIDES } from "../../records/receipt/format.ts";
import { parseFile, printJson, printWarning } from "./io.ts";

async function runProve(id: string, flags: { archive: string; content?: string; checkpoint?: string }): Promise<void> {
  const content = flags.content === undefined ? undefined : openBucket(flags.content, { mustExist: true });
  const checkpoint =
    flags.checkpoint === undefined ? undefined : formatCheckpoint(await parseFile(flags.checkpoint, parseCheckpoint));
  const proof = await createInclusionProof(openBucket(flags.archive, { mustExist: true }), id, { content, checkpoint });
  await printJson(proof);
  const omitted = SIDES.filter((side) => proof[side] === undefined).join(" or ");
  if (content && omitted)
    printWarning(`the proof of ${quoteText(id)} has no ${omitted}: erased, or absent from ${content.name}`);
}

export function addProveCommand(program: Command): void {
  program
    .command("prove")
    .description("print the proof that a receipt is in a transparency log")
    .argument("<id>", "the receipt's id")
    .requiredOption("--archive <bucket>", "a directory or an s3:// URL")
    .option("--content <bucket>", "also disclose the receipt's input, output and salt key from this bucket")
    .option("--checkpoint <file>", "prove against this checkpoint (default: the first timestamped one, or the newest)")
    .action(runProve);
}
