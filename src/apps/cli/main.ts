// The command's entry: it registers the subcommands, and maps errors to exit statuses.

import { Command, CommanderError } from "commander";
import { escapeControls } from "../../core/display.ts";
import { ReceiptHashError } from "../../core/errors.ts";
import { VERSION } from "../../core/version.ts";
import { getErrorCause } from "../../node/files.ts";
import { rejectRepeatedOptions } from "./flags.ts";
import { EXIT, printWarning, reportError } from "./io.ts";

const EXIT_STATUS_HELP = `
Exit status:
  0  all is well
  1  bad content, a failed record, or a fault across records
  2  a bad call, a path that cannot be read, or trouble with the machine
  3  nothing failed, but something is incomplete, or no record was found`;

/** Each loader resolves to the function that registers its subcommand. */
const SUBCOMMAND_LOADERS: Record<string, () => Promise<(program: Command) => void>> = {
  hash: async () => (await import("./hash.ts")).addHashCommand,
  canonicalize: async () => (await import("./canonicalize.ts")).addCanonicalizeCommand,
  root: async () => (await import("./root.ts")).addRootCommand,
  keygen: async () => (await import("./keygen.ts")).addKeygenCommand,
  seal: async () => (await import("./seal.ts")).addSealCommand,
  erase: async () => (await import("./erase.ts")).addEraseCommand,
  sign: async () => (await import("./sign.ts")).addSignCommand,
  verify: async () => (await import("./verify.ts")).addVerify,
  archive: async () => (await import("./archive.ts")).addArchiveCommand,
  restore: async () => (await import("./restore.ts")).addRestoreCommand,
  prove: async () => (await import("./prove.ts")).addProveCommand,
  explain: async () => (await import("./explain.ts")).addExplainCommand,
  worker: async () => (await import("./worker.ts")).addWorkerCommand,
};

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // The reader, such as `head`, closed the pipe.
  if (error.code === "EPIPE") process.exit();
  printWarning(`cannot write the output: ${getErrorCause(error)}`);
  process.exit(EXIT.usageError);
});

async function runCommand(): Promise<void> {
  const program = new Command("receipt-hash")
    .description("Compute and re-verify the hashes in signed receipts and in-toto attestations.")
    .version(VERSION)
    .addHelpText("afterAll", EXIT_STATUS_HELP)
    .showHelpAfterError("(add --help for the options)")
    .configureOutput({ outputError: (text, write) => write(text.split("\n").map(escapeControls).join("\n")) })
    .exitOverride();
  // Only the general help and an unknown name need every subcommand.
  const names = Object.keys(SUBCOMMAND_LOADERS);
  for (const name of names.includes(process.argv[2]) ? [process.argv[2]] : names)
    (await SUBCOMMAND_LOADERS[name]())(program);
  program.commands.forEach(rejectRepeatedOptions);
  await program.parseAsync();
}

runCommand().catch((error) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && EXIT.usageError;
  else if (error instanceof ReceiptHashError) reportError(error);
  else {
    // An uncaught error would exit with status 1, which means that the evidence is bad.
    console.error(error);
    process.exitCode = EXIT.usageError;
  }
});
