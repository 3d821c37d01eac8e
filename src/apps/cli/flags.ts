// Options that several commands share, and what they stand for.
import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { createInvalidArgumentError, quoteText } from "../../core/errors.ts";
import { parseJson } from "../../hash/canonical.ts";
import { createProfile, isPreset } from "../../hash/profile/presets.ts";
import type { Secrets } from "../../hash/profile/salt.ts";
import { type HashingProfile, parseProfile } from "../../hash/profile/schema.ts";
import type { SecretLists } from "../../keys/trust/secrets.ts";
import { parseFile } from "./io.ts";

export interface SecretFlags {
  saltFile?: string;
  keyFile?: string;
}

export function addSecretFlags(command: Command): Command {
  return command
    .option("--salt-file <file>", "the salt of a salted profile, as raw bytes")
    .option("--key-file <file>", "the secret key of an hkdf profile, as raw bytes");
}

const readSecret = (path: string): Promise<Uint8Array> => parseFile(path, (bytes) => new Uint8Array(bytes));

export async function readSecrets({ saltFile, keyFile }: SecretFlags): Promise<Secrets> {
  const readOptionalSecret = (path: string | undefined): Promise<Uint8Array> | undefined =>
    path === undefined ? undefined : readSecret(path);
  return { salt: await readOptionalSecret(saltFile), key: await readOptionalSecret(keyFile) };
}

export interface SecretListFlags {
  saltFile?: string[];
  keyFile?: string[];
}

/** For verifying, where the receipts may have been salted with several secrets. */
export function addSecretListFlags(command: Command): Command {
  return command
    .option("--salt-file <file>", "a salt of salted profiles, as raw bytes", collectValues)
    .option("--key-file <file>", "a secret key of hkdf profiles, as raw bytes", collectValues);
}

export async function readSecretLists({ saltFile = [], keyFile = [] }: SecretListFlags): Promise<SecretLists> {
  return { salt: await Promise.all(saltFile.map(readSecret)), key: await Promise.all(keyFile.map(readSecret)) };
}

export function createRoundIntegersOption(): Option {
  return new Option(
    "--round-integers",
    "round integers whose canonical form is another number, as RFC 8785 does, instead of refusing them",
  );
}

export const PROFILE_HELP = "binary, text, json, or a file that holds a profile";

export async function readProfile(name: string): Promise<HashingProfile> {
  if (isPreset(name)) return createProfile(name);
  if (!existsSync(name))
    throw createInvalidArgumentError(
      `the profile ${quoteText(name)} is neither a preset (binary, text, json) nor a file`,
    );
  return parseFile(name, (bytes) => parseProfile(parseJson(bytes)));
}

/** For an option that may be repeated. */
export function collectValues(value: string, previous: string[] = []): string[] {
  return [...previous, value];
}

/** Commander would keep only the last value of an option that is given twice and does not collect. */
export function rejectRepeatedOptions(command: Command): void {
  for (const option of command.options) {
    if (!option.required || option.parseArg === collectValues) continue;
    let previous: string | undefined;
    command.on(`option:${option.name()}`, (value: string) => {
      if (previous !== undefined && previous !== value)
        throw createInvalidArgumentError(`${option.long} takes one value, and was given two`);
      previous = value;
    });
  }
}

export function createJobsOption(): Option {
  return new Option("--jobs <n>", "threads to use (default: one for each core)").argParser((text) => Number(text));
}
