// Gives each entry its role. In order of precedence: the user's choice, a digest in a record, the file's format, and
// its name. If none of these decides and the file could be content that is missing, its role stays undefined.
import { isChainHead } from "../../../audit/chains/heads-file.ts";
import { getBaseName, parseDigestKey, parseReceiptFileNames } from "../../../audit/content/names.ts";
import { readBody } from "../../../buckets/objects.ts";
import { SecretRing } from "../../../keys/trust/secrets.ts";
import type { UserChoice } from "../messages.ts";
import { isSide, PASSIVE_ROLES, type Role, type RoleValue } from "../roles.ts";
import { type Claim, isSalted, type RecordClaims, sampleRecords } from "./claims.ts";
import { hasWordInName, MAX_SECRET_BYTES } from "./detect-format.ts";
import { findMatches } from "./digest-matcher.ts";
import { type Entry, ignoreCorruption } from "./entries.ts";
import { decodeSecret, listCommitments } from "./secrets.ts";

export interface RoleAssignment {
  entries: Entry[];
  records: RecordClaims[];
  /** Whether `records` has all the records, and so few that the user can be asked about each. */
  isSmall: boolean;
  /** If `isSmall`: the claims that have no content. */
  openClaims: Claim[];
}

const MAX_SMALL_RECORD_COUNT = 20;
const NAME_WORDS = {
  input: ["input", "prompt", "question", "request"],
  output: ["output", "answer", "response", "completion", "reply"],
  subject: ["subject", "artifact"],
};
const DOCUMENTATION_NAME = /^(?:readme|licen[cs]e)\b/i;
const SYSTEM_FILE_NAME = /^(?:\.|thumbs\.db$|desktop\.ini$)/i;

const isUndecided = ({ decidedBy }: Entry): boolean => decidedBy === "format";
const isPassive = ({ role = "other" }: Entry): boolean => PASSIVE_ROLES.includes(role);
/** False for a file inside a container that is itself content. */
const isActive = ({ parent }: Entry): boolean => !parent || isPassive(parent);
/** False for a record that was read from content. */
const isVerified = ({ source }: Claim | RecordClaims): boolean =>
  isActive(source) && (source.role === "records" || source.role === "other");
const isClaimedFromOutside = (entry: Entry, { source }: Claim): boolean => source !== entry && source.parent !== entry;

/** The value that selects `claim`. It names the receipt only if there are several records. */
export function getClaimValue({ role, receiptId }: Claim, { records }: RoleAssignment): RoleValue {
  return receiptId !== undefined && records.length > 1 ? `${role} ${receiptId}` : role;
}

function assign(entry: Entry, role: Role, decidedBy: Entry["decidedBy"], claims: Claim[] = []): void {
  Object.assign(entry, { role, decidedBy, claims });
}

/** Whether the audit finds `entry` for `claim` by the names of `--content`. */
function isNamedForClaim({ key, role }: Entry, claim: Claim): boolean {
  if (role !== "content") return false;
  if (claim.hexDigests.includes(parseDigestKey(key) ?? "")) return true;
  return parseReceiptFileNames(key).some(({ id, suffix }) => id === claim.receiptId && suffix === claim.role);
}

function isReceiptFile({ key }: Entry, claims: Claim[]): boolean {
  return parseReceiptFileNames(key).some(({ id }) => claims.some(({ receiptId }) => receiptId === id));
}

function applyChoice(entry: Entry, value: RoleValue, claims: Claim[]): void {
  const [role] = value.split(" ", 1) as [Role];
  const sides = claims.filter((claim) => claim.role === role && [role, `${role} ${claim.receiptId}`].includes(value));
  if (!isSide(role)) assign(entry, role, "user");
  else if (sides.length > 0) assign(entry, role, "user", sides);
}

async function assignSecrets(entries: Entry[], claims: Claim[]): Promise<void> {
  const commitments = listCommitments(claims);
  for (const entry of entries) {
    const mayBeSecret = commitments.size > 0 && entry.size <= MAX_SECRET_BYTES && isUndecided(entry);
    const bytes = (mayBeSecret || entry.role === "secret") && (await readBody(entry.open()).catch(ignoreCorruption));
    if (bytes && decodeSecret(entry, bytes, commitments) && isUndecided(entry))
      assign(entry, isReceiptFile(entry, claims) ? "content" : "secret", "digest");
  }
}

async function assignByDigest(entries: Entry[], claims: Claim[], isSmall: boolean): Promise<void> {
  const secrets = entries.flatMap(({ secrets }) => secrets);
  const ring = new SecretRing({ salt: secrets, key: secrets });
  // Each salted claim takes a pass over the file, so in a large archive those are left to the names.
  const matchableClaims = isSmall ? claims : claims.filter((claim) => !isSalted(claim));
  for (const entry of entries) {
    const isLoose = entry.guess.isAmbiguous && entry.role !== "content" && entry.role !== "archive";
    const isCandidate = isUndecided(entry) ? isSmall || isLoose : isSide(entry.role);
    if (!isCandidate || entry.directory) continue;
    const otherClaims = matchableClaims.filter((claim) => isClaimedFromOutside(entry, claim));
    entry.matches = await findMatches(entry, otherClaims, ring);
    if (!isUndecided(entry)) continue;
    if (claims.some((claim) => isNamedForClaim(entry, claim))) assign(entry, "content", "name");
    else if (entry.matches.length > 0) assign(entry, entry.matches[0].role, "digest", entry.matches);
  }
}

function listOpenClaims(entries: Entry[], claims: Claim[]): Claim[] {
  const hasUnlistedContent = entries.some((entry) => entry.hasUnlistedContent && entry.role !== "records");
  return claims.filter(
    (claim) =>
      (claim.subject || !(claim.inlineContent || hasUnlistedContent)) &&
      !entries.some((entry) => entry.claims.includes(claim) || isNamedForClaim(entry, claim)),
  );
}

function assignBySubjectName(entries: Entry[], claims: Claim[]): void {
  const namedClaims = claims.filter(({ subject }) => subject?.name);
  const openClaims = new Set(listOpenClaims(entries, namedClaims));
  for (const entry of entries) {
    if (entry.directory || !isUndecided(entry)) continue;
    const ownClaims = namedClaims.filter((claim) => {
      const path = `/${claim.subject?.name?.replace(/^(?:\.?\/)+/, "")}`;
      const suffix = openClaims.has(claim) ? `/${getBaseName(path)}` : path;
      return `/${entry.key}`.endsWith(suffix) && isClaimedFromOutside(entry, claim);
    });
    if (ownClaims.length > 0) assign(entry, "subject", "name", ownClaims);
  }
}

/**
 * A record that is quoted inside content is never verified, so its digests must not turn other files into content.
 * A side that the user chose for the only receipt lapses too, once there are several.
 */
function revokeStaleClaims(entries: Entry[], activeClaims: Set<Claim>): void {
  for (const entry of entries.filter(({ claims }) => claims.length > 0)) {
    // The choice left no record to verify. It is kept, so that the advice can name it.
    if (entry.decidedBy === "user" && activeClaims.size === 0) continue;
    const claims = entry.claims.filter((claim) => activeClaims.has(claim));
    const isAmbiguous = entry.decidedBy === "user" && new Set(claims.map(({ receiptId }) => receiptId)).size > 1;
    if (claims.length > 0 && !isAmbiguous) assign(entry, claims[0].role, entry.decidedBy, claims);
    else assign(entry, entry.guess.role, "format");
  }
}

/** Corrects the guesses for settings by what the records say. */
function refineSettings(entries: Entry[], records: RecordClaims[], isComplete: boolean): void {
  const receipts = records.map(({ receipt }) => receipt).filter((receipt) => receipt !== undefined);
  const needsNoSecret = isComplete && records.length > 0 && !records.some(({ claims }) => claims.some(isSalted));
  for (const entry of entries.filter(isUndecided)) {
    const { role, keys = [], isCertificate, heads = [] } = entry.guess;
    const isHeadIn = (member: "receipt_hash" | "previous_hash"): boolean =>
      heads.filter(isChainHead).some(({ head }) => receipts.some((receipt) => receipt[member] === head));
    if (keys.some(({ spki }) => receipts.some(({ signature }) => signature?.public_key === spki)))
      assign(entry, "key", "digest");
    // Only a Statement is signed under a certificate's key.
    else if (isCertificate && receipts.length === records.length && receipts.length > 0) assign(entry, "tsa", "name");
    else if (isHeadIn("receipt_hash")) assign(entry, "head", "digest");
    else if (isHeadIn("previous_hash")) assign(entry, "since", "digest");
    else if (role === "since" && entry.parent) entry.role = "head";
    else if ((role === "profile" && entry.parent) || (role === "secret" && needsNoSecret)) entry.role = "other";
    else if (records.some(({ source }) => source === entry)) assign(entry, "records", "name");
  }
}

/** A word in a name decides only if it leaves one claim, of the only record, and no other file has such a name. */
function assignByNameWords(candidates: Entry[], openClaims: Claim[]): void {
  const findNamedRoles = ({ key }: Entry): string[] =>
    Object.entries(NAME_WORDS).flatMap(([role, words]) => (hasWordInName(key, words) ? role : []));
  for (const claim of openClaims) {
    const namedEntries = candidates.filter((entry) => findNamedRoles(entry).join() === claim.role);
    if (namedEntries.length === 1 && isUndecided(namedEntries[0])) assign(namedEntries[0], claim.role, "name", [claim]);
  }
}

function mayBeMissingContent(entry: Entry, claims: Claim[], openClaims: Claim[]): boolean {
  const { role, key, parent, children } = entry;
  if (SYSTEM_FILE_NAME.test(getBaseName(key))) return false;
  if (parent && (!parent.role || DOCUMENTATION_NAME.test(getBaseName(key)))) return false;
  if ((role === "content" && isReceiptFile(entry, claims)) || !children.every(isUndecided)) return false;
  // A secret that no commitment confirms is still likelier than content, if one is needed.
  if (role === "secret") return false;
  // The audit names a file in a directory that mentions records, such as a CSV export.
  if (role === "records" && parent) return false;
  if (role === "key" || role === "head") return openClaims.some((claim) => isSide(claim.role));
  // Beside a file that matches, a second one named like it may be the version that the user was shown.
  return openClaims.length > 0 || claims.some((claim) => hasWordInName(key, NAME_WORDS[claim.role]));
}

export async function assignRoles(allEntries: Entry[], choices: Map<string, UserChoice>): Promise<RoleAssignment> {
  const sample = await sampleRecords(allEntries);
  const sampledClaims = sample.records.flatMap(({ claims }) => claims);
  for (const entry of allEntries) {
    const { role, isTrusted = false } = choices.get(entry.name) ?? {};
    Object.assign(entry, { role: entry.guess.role, isTrusted });
    if (role) applyChoice(entry, role, sampledClaims);
  }
  await assignSecrets(allEntries, sampledClaims);
  await assignByDigest(allEntries, sampledClaims, sample.records.length <= MAX_SMALL_RECORD_COUNT);
  assignBySubjectName(allEntries.filter(isActive), sampledClaims.filter(isVerified));
  revokeStaleClaims(allEntries, new Set(sampledClaims.filter(isVerified)));

  const entries = allEntries.filter(isActive);
  const [records, claims] = [sample.records.filter(isVerified), sampledClaims.filter(isVerified)];
  const isSmall =
    sample.isComplete &&
    records.length <= MAX_SMALL_RECORD_COUNT &&
    !entries.some((entry) => entry.hasUnlistedFiles && !entry.guess.isAmbiguous && isPassive(entry));
  refineSettings(entries, records, sample.isComplete);

  const candidates = entries.filter((entry) => isSmall && isUndecided(entry) && entry.guess.isAmbiguous);
  if (records.length === 1) assignByNameWords(candidates, listOpenClaims(entries, claims));
  const openClaims = isSmall ? listOpenClaims(entries, claims) : [];
  for (const entry of candidates.filter(isUndecided))
    if (mayBeMissingContent(entry, claims, openClaims)) entry.role = undefined;

  for (const entry of entries.filter(isUndecided)) {
    // The subjects that `children` lacks are found by name.
    if (entry.hasUnlistedFiles && entry.children.some(({ role }) => role === "subject")) entry.role = "archive";
    else if (entry.role === "other" && !entry.children.every(isPassive)) entry.role = "records";
  }
  return { entries: entries.filter(isActive), records, isSmall, openClaims };
}
