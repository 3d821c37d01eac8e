import type { Command } from "commander";
import { explainMismatch } from "../../hash/explain.ts";
import { readInputChunks } from "../../node/files.ts";
import { addSecretFlags, readProfile, readSecrets, type SecretFlags } from "./flags.ts";
import { EXIT, printJson, printOutput, readAllBytes } from "./io.ts";

interface ExplainFlags extends SecretFlags {
  digest: string;
  profile?: string;
  receiptId?: string;
  json?: boolean;
}

async function runExplain(name: string, flags: ExplainFlags): Promise<void> {
  const profile = flags.profile === undefined ? undefined : await readProfile(flags.profile);
  const options = { profile, receiptId: flags.receiptId, ...(await readSecrets(flags)) };
  const explanation = await explainMismatch(await readAllBytes(readInputChunks(name)), flags.digest, options);
  if (!explanation) process.exitCode = EXIT.failed;
  if (flags.json) await printJson(explanation ?? null);
  else if (explanation)
    await printOutput(`Found: ${explanation.description}.\nProfile: ${JSON.stringify(explanation.profile)}\n`);
  else await printOutput("Nothing reproduces this digest. The content differs, or it was hashed with a salt.\n");
}

export function addExplainCommand(program: Command): void {
  const command = program
    .command("explain")
    .description("find the profile, or the accident, that gives a digest from this content")
    .argument("[file]", '"-" is standard input', "-")
    .requiredOption("--digest <digest>", "sha256:HEX, or the bare hex")
    .option(
      "--profile <preset|file>",
      "the profile that was expected: it is tried first, and its salt is used throughout",
    );
  addSecretFlags(command)
    .option("--receipt-id <id>", "what a per_receipt or hkdf salt is derived from")
    .option("--json", "print the explanation as JSON, or null")
    .action(runExplain);
}
