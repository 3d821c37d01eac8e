// Validates and copies the options of `verifyArchive`.
import { existsSync, readFileSync } from "node:fs";
import type { ArchiveProgress } from "../../audit/audit.ts";
import { createBareHead, HEADS_FORMAT, type Head, parseHeads, parseHeadsValue } from "../../audit/chains/heads-file.ts";
import {
  type AuditOptions,
  type AuditSettings,
  resolveAuditSettings,
  type StringList,
  toStringList,
} from "../../audit/settings.ts";
import type { ReadableBucket } from "../../buckets/bucket.ts";
import { encodeUtf8, isBytes } from "../../core/bytes.ts";
import { tryParseDigest } from "../../core/digest.ts";
import { createInvalidArgumentError, expectReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { isObject } from "../../hash/json/values.ts";
import { hasMethod } from "../../hash/sources.ts";
import { RECEIPT_OPTIONS, STATEMENT_OPTIONS } from "../../records/options.ts";
import { runFileOperation } from "../files.ts";
import { checkOutputPath } from "../output-file.ts";
import { checkJobs } from "../threads/jobs.ts";
import type { InputLocation } from "./inputs.ts";

/** A digest; the path or the content of a file of heads or a checkpoint; or the value of a ledger's `heads()`. */
export type HeadsInput = string | Uint8Array | Record<string, string>;

type ContentLocation = string | ReadableBucket;

export interface ArchiveOptions extends AuditOptions {
  /** Directories, tars, zips, `s3://` URLs or buckets of content. Each may be a source too. */
  content?: ContentLocation | readonly ContentLocation[] | undefined;
  /** Files that must each be a subject of a Statement. */
  subjects?: StringList;
  /** Receipts that must be present, and checkpoints that the log must extend. They show that nothing was cut off. */
  heads?: HeadsInput | readonly HeadsInput[] | undefined;
  /** Where earlier audits ended. */
  since?: HeadsInput | readonly HeadsInput[] | undefined;
  /** A file to write each chain's newest receipt to, if every receipt and chain verifies under a trusted key. */
  saveHeads?: string | undefined;
  /** The number of threads. The default is one for each core. */
  jobs?: number | undefined;
  /** A file to store progress in, and to resume from. */
  resume?: string | undefined;
  /** A redis:// URL, to have the records verified by workers. They hold their own `salt` and `key`. */
  queue?: string | undefined;
  onProgress?: ((progress: ArchiveProgress) => void) | undefined;
}

export interface ArchiveCall extends Pick<ArchiveOptions, "saveHeads" | "resume" | "queue" | "onProgress"> {
  settings: AuditSettings;
  sources: InputLocation[];
  content: ContentLocation[];
  subjects: string[];
  /** The files that `heads` and `since` name. */
  headFiles: string[];
  /** Undefined for the default. */
  jobs: number | undefined;
}

// biome-ignore format: related names together
const OPTION_NAMES = [
  "publicKeys", "requiredChecks", ...RECEIPT_OPTIONS, ...STATEMENT_OPTIONS, "content", "heads", "since", "saveHeads", "chain",
  "exclude", "recordAt", "engine", "jobs", "resume", "queue", "signal", "onProgress",
];

function listContentLocations(content: ArchiveOptions["content"] = []): ContentLocation[] {
  const locations = [...new Set([content].flat())];
  const isLocation = (location: unknown): boolean =>
    typeof location === "string" ? location !== "" : hasMethod(location, "get") && hasMethod(location, "list");
  if (locations.every(isLocation)) return locations;
  throw createInvalidArgumentError("content must be a path, an s3:// URL or a bucket, or an array of them");
}

const isHeadsPath = (given: unknown): given is string =>
  typeof given === "string" && !/\n|^\{\s*"/.test(given) && !tryParseDigest(given);

function readHeads(given: HeadsInput): Head[] {
  if (isBytes(given)) return parseHeads(given);
  if (isObject(given) && !(Symbol.iterator in given || ("then" in given && typeof given.then === "function")))
    return parseHeadsValue(given);
  if (typeof given !== "string" || given === "")
    throw createInvalidArgumentError(
      "each of heads and since must be a digest, a path, a file's content, or the value of heads()",
    );
  if (!isHeadsPath(given)) return parseHeads(encodeUtf8(given));
  // What is meant as a digest, and is not one, must not be reported as a missing file.
  if (/^(?:sha256:.*|[\da-f]+)$/i.test(given) && !existsSync(given)) return [createBareHead(given)];
  const bytes = runFileOperation(given, () => readFileSync(given));
  try {
    return parseHeads(bytes, given);
  } catch (error) {
    throw createInvalidArgumentError(`${given}: ${expectReceiptHashError(error).message}`);
  }
}

/** Reads its arguments before it returns, so the caller may then modify them. */
export async function parseArchiveOptions(
  sources: InputLocation | readonly InputLocation[],
  options: ArchiveOptions,
): Promise<ArchiveCall> {
  checkPropertyNames(options, OPTION_NAMES, "the options");
  const { saveHeads, resume, queue, onProgress } = options;
  const headInputs = [options.heads, options.since].map((inputs) => [...new Set([inputs ?? []].flat())]);
  const [heads, since] = headInputs.map((inputs) => inputs.flatMap(readHeads));
  for (const [name, value] of Object.entries({ saveHeads, resume, queue }))
    if (value !== undefined && typeof value !== "string") throw createInvalidArgumentError(`${name} must be a string`);
  if (saveHeads !== undefined) {
    if (options.chain === false)
      throw createInvalidArgumentError("with chain: false (--no-chain) there are no chains to save the heads of");
    checkOutputPath(saveHeads, "a heads file", new RegExp(`^\\s*\\{\\s*"format":\\s*"${HEADS_FORMAT}"`));
  }
  return {
    ...{ saveHeads, resume, queue, onProgress },
    sources: [sources].flat(),
    content: listContentLocations(options.content),
    subjects: toStringList(options.subjects, "subjects"),
    headFiles: headInputs.flat().filter(isHeadsPath),
    jobs: options.jobs === undefined ? undefined : checkJobs(options.jobs),
    settings: await resolveAuditSettings(options, heads, since),
  };
}
