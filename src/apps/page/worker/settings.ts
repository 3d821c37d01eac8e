// Builds an audit's settings from the form, and from the files that are not evidence: keys, secrets, heads and profiles.
import { formatHeads, type Head, isLogHead, parseHeads } from "../../../audit/chains/heads-file.ts";
import { listCertificateFingerprints } from "../../../audit/policy.ts";
import { type AuditSettings, resolveAuditSettings } from "../../../audit/settings.ts";
import { readBody } from "../../../buckets/objects.ts";
import { encodeUtf8 } from "../../../core/bytes.ts";
import { formatCount, formatNumber } from "../../../core/display.ts";
import { createInvalidArgumentError, expectReceiptHashError } from "../../../core/errors.ts";
import { parseJson } from "../../../hash/canonical.ts";
import { parseProfile } from "../../../hash/profile/schema.ts";
import { readKeyInput } from "../../../keys/trust/key-set.ts";
import { parseCertificates } from "../../../log/timestamp.ts";
import { REQUIRED_CHECKS, resolveRules } from "../../../records/options.ts";
import type { FormOptions } from "../messages.ts";
import { ROLE_LABELS, type Role } from "../roles.ts";
import type { Entry } from "./entries.ts";

const MAX_SETTING_FILE_BYTES = 64 * 1024 * 1024;
const TRUST_LABELS: Partial<Record<Role, string>> = {
  key: "I trust this key",
  since: "I trust that earlier audit",
  tsa: "I trust this time-stamping authority",
};

function describeHeads(bytes: Uint8Array): string[] {
  const heads = parseHeads(bytes);
  const checkpoints = heads.filter(isLogHead);
  const chainCount = heads.length - checkpoints.length;
  return [...(chainCount > 0 ? [formatCount(chainCount, "head")] : []), ...formatHeads(checkpoints)];
}

/** Each returns the details of a file in that role, and throws if it cannot have the role. */
const SETTING_DESCRIBERS: Partial<Record<Role, (bytes: Uint8Array) => string[] | Promise<string[]>>> = {
  async key(bytes) {
    const { keys, skippedKeys } = await readKeyInput(bytes);
    return [
      ...keys
        .filter(({ terms }) => !terms.skipped)
        .map(({ key, terms }) => [key.fingerprint, terms.issuer ?? []].flat().join(" of ")),
      ...skippedKeys,
    ];
  },
  async tsa(bytes) {
    await parseCertificates(bytes);
    return listCertificateFingerprints(resolveRules({ tsaRootCertificates: bytes })) ?? [];
  },
  head: describeHeads,
  since: describeHeads,
  profile: (bytes) => parseProfile(parseJson(bytes)) && [],
};

/**
 * These files could make bad evidence pass, and its forger could have sent them, so each needs the user's consent.
 * Heads only add checks, but those that came with the evidence do not show where its chains really end.
 */
export function getTrustLabel({ role, parent }: Entry): string | undefined {
  return role === "head" && parent ? "I trust these heads" : role && TRUST_LABELS[role];
}

export const isInUse = (entry: Entry): boolean => entry.isTrusted || !getTrustLabel(entry);

export async function loadSetting(entry: Entry): Promise<void> {
  const { name, role = "other", size } = entry;
  const describe = SETTING_DESCRIBERS[role];
  if (!describe) return;
  try {
    if (size > MAX_SETTING_FILE_BYTES)
      throw createInvalidArgumentError(`it has more than ${formatNumber(MAX_SETTING_FILE_BYTES)} bytes`);
    entry.settingBytes = await readBody(entry.open());
    entry.details = await describe(entry.settingBytes);
  } catch (error) {
    entry.problem = `${name} cannot serve as “${ROLE_LABELS[role]}”: ${expectReceiptHashError(error).message}`;
  }
}

/** A field holds a checkpoint, or digests that are separated by white space or commas. */
function parseHeadsField(text: string): Head[] {
  if (text.trim() === "") return [];
  const isCheckpoint = text.includes("\n— ");
  return parseHeads(encodeUtf8(isCheckpoint ? `${text.trim()}\n` : text.replace(/[\s,]+/g, "\n")));
}

export function createAuditSettings(options: FormOptions, entries: Entry[]): Promise<AuditSettings> {
  const entriesInUse = entries.filter(isInUse);
  for (const { problem } of entriesInUse) if (problem) throw createInvalidArgumentError(problem);
  const parseFiles = <Value>(role: Role, parse: (bytes: Uint8Array, name: string) => Value | Value[]): Value[] =>
    entriesInUse.flatMap((entry) => (entry.role === role ? parse(entry.settingBytes as Uint8Array, entry.name) : []));
  const heads = [...parseHeadsField(options.heads), ...parseFiles("head", parseHeads)];
  const since = [...parseHeadsField(options.since), ...parseFiles("since", parseHeads)];
  if (!options.chain && since.length > 0)
    throw createInvalidArgumentError("to continue an earlier audit, turn “Follow the chains” on");
  const profiles = [
    options.assumeProfile || [],
    parseFiles("profile", (bytes) => parseProfile(parseJson(bytes))),
  ].flat();
  if (profiles.length > 1) throw createInvalidArgumentError("only one profile can be assumed");
  const secrets = entries.flatMap(({ role, secrets }) => (role === "secret" ? secrets : []));
  const auditOptions = {
    ...options,
    publicKeys: parseFiles("key", (bytes) => bytes),
    tsaRootCertificates: parseFiles("tsa", (bytes) => bytes),
    requiredChecks: REQUIRED_CHECKS.filter((check) => options[`require-${check}`]),
    assumeProfile: profiles[0],
    predicateType: options.predicateType.trim() || undefined,
    recordAt: options.recordAt || undefined,
    exclude: options.exclude.split("\n").flatMap((line) => line.trim() || []),
    // Few users know whether their secret is a salt or a key, so each is tried as both.
    salt: secrets,
    key: secrets,
  };
  return resolveAuditSettings(auditOptions, heads, since);
}
