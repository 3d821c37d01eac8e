// Hashes the content of one row `{digest, content, id?, profile?}`. A malformed row throws.
import { CANONICAL_JSON, CHECK_UTF8, DECODE_BASE64 } from "../../core/abi.ts";
import { decodeUtf8 } from "../../core/bytes.ts";
import { type Digest, tryParseDigest } from "../../core/digest.ts";
import {
  createInvalidArgumentError,
  expectReceiptHashError,
  quoteText,
  type ReceiptHashError,
} from "../../core/errors.ts";
import type { Content } from "../../core/stage.ts";
import { parseJson } from "../../hash/canonical.ts";
import { type HashConfig, type HashOptions, resolveHashConfig } from "../../hash/config.ts";
import { computeDigest } from "../../hash/hash.ts";
import { findChild, trimJsonText } from "../../hash/json/slices.ts";
import { isObject } from "../../hash/json/values.ts";
import { createProfile, type ProfileLike } from "../../hash/profile/presets.ts";
import { selectSecrets } from "../../hash/profile/salt.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";
import { type CsvFormat, splitCsvRecord } from "./csv.ts";
import { toBuffer } from "./row-batches.ts";

export interface CheckedRow {
  id: string | undefined;
  expected: Digest;
  /** An error if the profile refuses the content. */
  actual: Digest | ReceiptHashError;
}

/** `profileText` is the JSON text of a row's profile, if it has one. */
type ConfigResolver = (profileText: string | undefined, id: string | undefined) => HashConfig;

/** `onResolve` is told of each profile whose configuration does not depend on the id. */
export function createConfigResolver(
  defaultProfile: HashingProfile,
  options: HashOptions,
  onResolve?: (profileText: string | undefined, config: HashConfig) => void,
): ConfigResolver {
  const cache = new Map<string | undefined, { profile: HashingProfile; config?: HashConfig }>();
  return (profileText, id) => {
    let entry = cache.get(profileText);
    if (!entry) {
      entry = { profile: createProfile((parseJson(profileText ?? "null") as ProfileLike | null) ?? defaultProfile) };
      cache.set(profileText, entry);
    }
    if (entry.config) return entry.config;
    const { profile } = entry;
    const { salt, key } = selectSecrets(profile, options);
    const config = resolveHashConfig(profile, { ...options, salt, key, receiptId: id ?? options.receiptId });
    if (profile.salt_mode === "none" || profile.salt_mode === "static") {
      entry.config = config;
      onResolve?.(profileText, config);
    }
    return config;
  };
}

function parseRowDigest(digest: unknown): Digest {
  const expected = tryParseDigest(digest);
  if (expected) return expected;
  const actual = typeof digest === "string" ? `is ${quoteText(digest)}` : "is missing or not a string";
  throw createInvalidArgumentError(`the row's digest must be 64 hex digits, with or without "sha256:", but ${actual}`);
}

function tryComputeDigest(content: Content, config: HashConfig): Digest | ReceiptHashError {
  try {
    // Under a profile that takes only bytes, a string stands for its UTF-8.
    return computeDigest(
      content,
      typeof content === "string" && !config.acceptsStrings ? { ...config, steps: config.steps | CHECK_UTF8 } : config,
    );
  } catch (error) {
    return expectReceiptHashError(error);
  }
}

function getRowId(id: unknown, getSourceText: () => string): string | undefined {
  if (id === undefined || id === null || typeof id === "string") return id ?? undefined;
  // An integer keeps its digits, even if a double cannot hold them.
  if (typeof id === "number") return Math.abs(id) > Number.MAX_SAFE_INTEGER ? getSourceText() : String(id);
  throw createInvalidArgumentError(`the row's id must be a string or a number, not ${quoteText(JSON.stringify(id))}`);
}

export function checkJsonRow(record: Uint8Array, resolveConfig: ConfigResolver, { engine }: HashOptions): CheckedRow {
  const row = parseJson(record, { engine, roundIntegers: true });
  if (!isObject(row) || row.content === undefined)
    throw createInvalidArgumentError('a row must be an object with "digest" and "content"');
  const expected = parseRowDigest(row.digest);
  const getSourceText = (key: string): Uint8Array => findChild(trimJsonText(record), key) as Uint8Array;
  const id = getRowId(row.id, () => decodeUtf8(getSourceText("id")));
  const config = resolveConfig(JSON.stringify(row.profile), id);
  if (typeof row.content === "string") return { id, expected, actual: tryComputeDigest(row.content, config) };
  if (!(config.steps & CANONICAL_JSON))
    throw createInvalidArgumentError("the row's content is not a string, so it needs a JSON profile");
  // A value is never base64, whatever the profile says of text.
  const valueConfig = { ...config, steps: config.steps & ~DECODE_BASE64 };
  return { id, expected, actual: tryComputeDigest(getSourceText("content"), valueConfig) };
}

export function checkCsvRow(record: Uint8Array, resolveConfig: ConfigResolver, csv: CsvFormat): CheckedRow {
  const { delimiter, columns } = csv;
  const fields = splitCsvRecord(toBuffer(record), delimiter);
  if (!fields) throw createInvalidArgumentError("the row is not valid CSV: a quoted field does not end with a quote");
  if (fields.length !== columns.length)
    throw createInvalidArgumentError(`the row has ${fields.length} fields, and the header has ${columns.length}`);
  const getText = (name: string): string | undefined => fields[columns.indexOf(name)]?.toString() || undefined;
  const [expected, id, profileText] = [parseRowDigest(getText("digest")), getText("id"), getText("profile")?.trim()];
  const config = resolveConfig(
    profileText?.startsWith("{") ? profileText : JSON.stringify(profileText || undefined),
    id,
  );
  return { id, expected, actual: tryComputeDigest(fields[columns.indexOf("content")], config) };
}
