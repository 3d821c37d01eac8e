import { existsSync, fstatSync, readlinkSync } from "node:fs";
import { basename, sep } from "node:path";
import { type Command, Option } from "commander";
import { formatJsonLine } from "../../core/display.ts";
import { createInvalidArgumentError, expectReceiptHashError } from "../../core/errors.ts";
import { type HashConfig, type HashOptions, resolveHashConfig } from "../../hash/config.ts";
import { ENGINES, type Engine } from "../../hash/engine/engines.ts";
import { createProfile } from "../../hash/profile/presets.ts";
import { selectSecrets } from "../../hash/profile/salt.ts";
import { type HashingProfile, PROFILE_CHOICES } from "../../hash/profile/schema.ts";
import { walkDirectory } from "../../node/directories.ts";
import { decodeFileName, escapeFileName } from "../../node/file-names.ts";
import { createFileError, STANDARD_INPUT, tryGetStats } from "../../node/files.ts";
import { formatLineWithName } from "../../node/hash/checksum-format.ts";
import { checkJobs } from "../../node/threads/jobs.ts";
import {
  addSecretFlags,
  createJobsOption,
  createRoundIntegersOption,
  PROFILE_HELP,
  readProfile,
  readSecrets,
  type SecretFlags,
} from "./flags.ts";
import { type CheckFlags, checkLists } from "./hash-check.ts";
import { createInput, type HashInput, InputHasher } from "./hash-inputs.ts";

interface HashFlags extends SecretFlags, CheckFlags {
  profile: string;
  encoding?: HashingProfile["encoding"];
  normalization?: HashingProfile["normalization"];
  canonicalization?: HashingProfile["canonicalization_profile"];
  engine: Engine;
  receiptId?: string;
  roundIntegers?: boolean;
  maxBufferedBytes?: number;
  check?: boolean;
  checkRows?: boolean;
  lines?: boolean;
}

const OUTPUT_LINK = "/proc/self/fd/1";

/** Returns a test for the file that standard output is redirected to, whose listed digest could never be right. */
function createOutputFileTest(): (name: string) => boolean {
  const output = fstatSync(process.stdout.fd);
  if (!output.isFile() || output.ino === 0) return () => false;
  // Linux gives the file's name, which saves a `stat` of every other file.
  const baseName =
    process.platform === "linux" && existsSync(OUTPUT_LINK)
      ? basename(decodeFileName(readlinkSync(OUTPUT_LINK, "latin1")))
      : "";
  return (name) => {
    const stats = name.endsWith(baseName) ? tryGetStats(name) : undefined;
    return stats?.ino === output.ino && stats.dev === output.dev;
  };
}

function* generateDirectoryInputs({ name: directory, config }: HashInput): Generator<HashInput> {
  const prefix = directory.endsWith("/") || directory.endsWith(sep) ? directory : `${directory}/`;
  const isOutputFile = createOutputFileTest();
  try {
    for (const entry of walkDirectory(directory)) {
      const name = prefix + entry.name;
      const result = entry.problem ? createFileError(name, new Error(entry.problem)) : undefined;
      if (!isOutputFile(name)) yield { name, config, size: undefined, result };
    }
  } catch (error) {
    yield { name: directory, config, size: undefined, result: expectReceiptHashError(error) };
  }
}

function* generateInputs(names: string[], config: HashConfig): Generator<HashInput> {
  for (const name of names) {
    const input = createInput(name, config, names.length);
    if (input.result === null && tryGetStats(name)?.isDirectory()) yield* generateDirectoryInputs(input);
    else yield input;
  }
}

/** On most file systems, a directory's size gives a rough count of its entries before they are read. */
function estimateEntryCount(path: string): number {
  const stats = tryGetStats(path);
  return stats?.isDirectory() ? stats.size / 32 : 0;
}

function checkFlags({ check, checkRows, quiet, ignoreMissing, jobs }: HashFlags): void {
  if (jobs !== undefined) checkJobs(jobs);
  if (quiet && !check && !checkRows) throw createInvalidArgumentError("--quiet needs --check or --check-rows");
  if (ignoreMissing && !check) throw createInvalidArgumentError("--ignore-missing needs --check");
}

async function runHash(paths: string[], flags: HashFlags): Promise<void> {
  const names = paths.length ? paths.map(escapeFileName) : [STANDARD_INPUT];
  checkFlags(flags);
  const base = await readProfile(flags.profile);
  const profile = createProfile(base, {
    encoding: flags.encoding ?? base.encoding,
    normalization: flags.normalization ?? base.normalization,
    canonicalization_profile: flags.canonicalization ?? base.canonicalization_profile,
  });
  const { engine, receiptId, roundIntegers, maxBufferedBytes } = flags;
  const options: HashOptions = { engine, receiptId, roundIntegers, maxBufferedBytes, ...(await readSecrets(flags)) };

  if (flags.check) {
    const configs = new Map<HashingProfile | undefined, HashConfig>();
    const resolveConfig = (listed: HashingProfile | undefined): HashConfig => {
      const { salt, key } = listed ? selectSecrets(listed, options) : options;
      const config = configs.get(listed) ?? resolveHashConfig(listed ?? profile, { ...options, salt, key });
      configs.set(listed, config);
      return config;
    };
    return checkLists(names, resolveConfig, flags);
  }

  // An invalid call is reported once, before any file is read. A row may supply its own profile and id.
  const config = flags.checkRows ? undefined : resolveHashConfig(profile, options);
  if (!config || flags.lines) {
    const settings = {
      checksRows: !config,
      profile,
      options,
      printsJson: flags.json === true,
      isQuiet: flags.quiet === true,
    };
    return (await import("./hash-rows.ts")).processRowFiles(names, settings, flags.jobs);
  }
  const hasher = new InputHasher(flags.jobs, names.length + estimateEntryCount(names[0]), ({ name }, digest) => {
    if (typeof digest !== "string") return "";
    if (!flags.json) return formatLineWithName(`${digest}  `, name, "");
    return formatJsonLine({ source: name, digest, profile });
  });
  await hasher.hashAll(generateInputs(names, config), generateDirectoryInputs);
}

export function addHashCommand(program: Command): void {
  const command = program
    .command("hash")
    .description("print the digest of each file under a hashing profile, or check a list of them")
    .argument("[file|directory...]", 'none, or "-", is standard input')
    .option("--profile <preset|file>", PROFILE_HELP, "binary")
    .addOption(new Option("--encoding <name>", "change the profile's encoding").choices(PROFILE_CHOICES.encoding))
    .addOption(new Option("--normalization <name>", "change its normalization").choices(PROFILE_CHOICES.normalization))
    .addOption(
      new Option("--canonicalization <name>", "change its canonicalization").choices(
        PROFILE_CHOICES.canonicalization_profile,
      ),
    )
    .addOption(new Option("--engine <name>", "all give the same digest").choices(ENGINES).default("auto"));
  addSecretFlags(command)
    .option("--receipt-id <id>", "what a per_receipt or hkdf salt is derived from")
    .addOption(createRoundIntegersOption())
    .option("--max-buffered-bytes <n>", "refuse a larger JSON object, instead of using a temporary file", Number)
    .option("--json", "print JSON Lines, with the full profile to put in a receipt")
    .addOption(createJobsOption())
    .option("-c, --check", "read the files as checksum lists, ours or sha256sum's, and check what they name")
    .addOption(new Option("--lines", "print one digest for each line of JSON Lines").conflicts(["check", "checkRows"]))
    .addOption(
      new Option(
        "--check-rows",
        "check JSON Lines or CSV with digest and content, and perhaps id and profile",
      ).conflicts("check"),
    )
    .option("--quiet", "with --check or --check-rows, print only the failures")
    .option("--ignore-missing", "with --check, skip the files that do not exist")
    .addHelpText(
      "after",
      "\nExamples:\n  receipt-hash hash answer.txt --profile text\n  receipt-hash hash --profile json --json < request.json\n  receipt-hash hash content > content.sha256\n  receipt-hash hash --check content.sha256\n  receipt-hash hash --check-rows export.csv --profile text --quiet",
    )
    .action(runHash);
}
