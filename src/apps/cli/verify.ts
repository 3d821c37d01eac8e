import { type Command, InvalidArgumentError, Option } from "commander";
import { ENGINES } from "../../hash/engine/engines.ts";
import { REQUIRED_CHECKS, type RequiredCheck } from "../../records/options.ts";
import { SIGNED_MESSAGES } from "../../records/receipt/format.ts";
import {
  addSecretListFlags,
  collectValues,
  createJobsOption,
  createRoundIntegersOption,
  PROFILE_HELP,
} from "./flags.ts";
import { runVerify } from "./verify-run.ts";

function collectRequiredChecks(list: string, previous: string[] = []): string[] {
  const names = list.split(",").map((name) => name.trim().toLowerCase());
  if (names.every((name) => REQUIRED_CHECKS.includes(name as RequiredCheck))) return [...previous, ...names];
  throw new InvalidArgumentError(`Allowed choices are ${REQUIRED_CHECKS.join(", ")}.`);
}

export function addVerify(program: Command): void {
  const command = program
    .command("verify")
    .description("verify one receipt or envelope, or a whole archive")
    .argument("[path...]", 'files, folders, JSON Lines, arrays, gzip, tar or zip; none, or "-", is standard input')
    .optionsGroup("Trust (each may be repeated):")
    .option(
      "--public-key <file>",
      "keys that you trust: PEM, certificates, a JWK or JWK Set, base64 or hex",
      collectValues,
    );
  command.option(
    "--tsa-root-certificate <file>",
    "a time-stamping authority that you trust: PEM or DER",
    collectValues,
  );
  addSecretListFlags(command)
    .optionsGroup("Content:")
    .option(
      "--content <path>",
      "check content and subjects against this folder, tar or zip; it may be a source too",
      collectValues,
    )
    .option("--subject <file>", "a file that must be a subject of a Statement; repeat it for more", collectValues)
    .option("--assume-profile <preset|file>", `for receipts that record no profile: ${PROFILE_HELP}`)
    .optionsGroup("Chains:")
    .option(
      "--head <digest|file>",
      "a checkpoint, or each chain's newest receipt, as its issuer published it; repeat it for more",
      collectValues,
    )
    .option(
      "--since <digest|file>",
      "where an earlier audit ended: the file from --save-heads; repeat it for more",
      collectValues,
    )
    .option("--save-heads <file>", "write where this audit ends, if every receipt and chain verifies")
    .option("--no-chain", "check every record alone, as for a sample")
    .optionsGroup("Records:")
    .option("--exclude <glob>", "leave these files out; repeat it for more", collectValues)
    .option("--record-at <pointer>", "where each value must have a record, such as /message in a log line")
    .addOption(createRoundIntegersOption())
    .addOption(
      new Option("--signed-message <form>", "what of receipt_hash was signed")
        .choices(SIGNED_MESSAGES)
        .default("prefixed"),
    )
    .option("--plain-dsse", "ask no canonical form of Statements that declare none")
    .option("--no-legacy", "fail Statements under legacy-sortkeys-json-v0")
    .option("--predicate-type <uri>", "fail Statements of any other type")
    .optionsGroup("Running:")
    .option(
      "--require <checks>",
      `incomplete unless these were checked: ${REQUIRED_CHECKS.join(",")}`,
      collectRequiredChecks,
    )
    .option("--json", "print JSON Lines: one for each record, then the summary")
    .option(
      "--report <file>",
      "also write a report: FILE.html to read, or FILE.csv with every fault; repeat it for both",
      collectValues,
    )
    .addOption(new Option("--engine <name>", "js runs no WebAssembly; all give the same results").choices(ENGINES))
    .addOption(createJobsOption())
    .option("--resume <file>", "keep progress in this file, and carry on from it")
    .option("--queue <url>", "have workers on redis://HOST:PORT do the work")
    .addHelpText(
      "after",
      "\nExample:\n  receipt-hash verify archive/ --public-key issuer.pub --content content/ --report report.html",
    )
    .action(runVerify);
}
