// The options of an audit that do not depend on the runtime. Node and the page both validate them here.
import { createInvalidArgumentError } from "../core/errors.ts";
import { checkEngine, type Engine } from "../hash/engine/engines.ts";
import { parseJsonPointer } from "../hash/json/slices.ts";
import { readKeyInputs } from "../keys/trust/key-set.ts";
import { listSecrets, type SecretLists } from "../keys/trust/secrets.ts";
import { type ReceiptOptions, resolveRules, type StatementOptions, validateBoolean } from "../records/options.ts";
import { type Head, listCheckpoints } from "./chains/heads-file.ts";
import type { HistoryOptions } from "./history.ts";
import { serializeTrustedKeys } from "./policy.ts";

export type StringList = string | readonly string[] | undefined;

export interface AuditOptions extends ReceiptOptions, StatementOptions {
  /** False checks every record alone, as for a sample. */
  chain?: boolean | undefined;
  /** Globs of files to omit. */
  exclude?: StringList;
  /** A JSON Pointer at which each value must have a record. */
  recordAt?: string | undefined;
  engine?: Engine | undefined;
}

export interface AuditSettings extends HistoryOptions {
  secrets: SecretLists;
  exclude: string[];
  /** A sentence for each key of a key set that is not used. */
  skippedKeys: string[];
}

/** Validates and deduplicates the option `name`. */
export function toStringList(value: StringList, name: string): string[] {
  const list = value === undefined ? [] : [value].flat();
  if (list.some((item) => typeof item !== "string" || item === ""))
    throw createInvalidArgumentError(`${name} must be a non-empty string, or an array of them`);
  return [...new Set(list)];
}

/** Reads `options` before it returns, so the caller may then modify them. */
export async function resolveAuditSettings(
  options: AuditOptions,
  heads: Head[],
  since: Head[],
): Promise<AuditSettings> {
  const { recordAt, signal } = options;
  const followsChains = validateBoolean(options.chain, "chain", true);
  if (!followsChains && since.length > 0)
    throw createInvalidArgumentError("with chain: false (--no-chain) there are no chains for since to continue");
  if (recordAt !== undefined) parseJsonPointer(recordAt);
  const rules = resolveRules(options, listCheckpoints(heads));
  const [engine, secrets] = [checkEngine(options.engine), listSecrets(options)];
  const exclude = toStringList(options.exclude, "exclude");
  const { keys, skippedKeys } = await readKeyInputs(options.publicKeys);
  const policy = { keys: serializeTrustedKeys(keys), rules, recordAt, engine };
  return { policy, secrets, exclude, heads, since, followsChains, skippedKeys, signal };
}
