// Decides whether a key may sign what it signed. No decision depends on the current date.
import { quoteText } from "../../core/errors.ts";
import { toMapKey } from "../../core/map-key.ts";
import { type Check, createFailedCheck, createIncompleteCheck, PASSED } from "../../core/verdict.ts";
import type { PublicKey } from "../public-key.ts";
import { hasScope, type KeyConstraints, type TrustedKey } from "./key-set.ts";

export interface TrustDecision {
  check: Check;
  /** The key's owner, if its JWK names one. */
  issuer?: string | undefined;
}

/** A trusted key, with the constraints of all its listings merged. */
export interface KeyRingEntry {
  key: PublicKey;
  issuer: string | undefined;
  isRevoked: boolean;
  /** The JOSE algorithms that its listings name, if any does. */
  allowedAlgs: string[] | undefined;
  /** Any one of these may allow a receipt. */
  grants: { terms: KeyConstraints; agents: Set<string> | undefined }[];
}

const NO_TRUSTED_KEY: TrustDecision = {
  check: /* @__PURE__ */ Object.freeze(
    /* @__PURE__ */ createIncompleteCheck(
      "no-trusted-key",
      "no trusted key was given, and the key inside a receipt does not show who signed it",
    ),
  ),
};
const MAX_KEYID_COUNT = 1024;
/** Past this many, concurrent searches take different keys in turn. With 2,000 keys, an audit is twice as fast. */
const MAX_RECENT_KEY_COUNT = 32;

function isInPeriod({ nbf, exp }: KeyConstraints, time: number): boolean {
  return (nbf === undefined || time >= 1000 * nbf) && (exp === undefined || time < 1000 * exp);
}

export function formatKeyPeriod({ nbf, exp }: KeyConstraints): string {
  const formatTime = (seconds: number): string => new Date(1000 * seconds).toISOString().replace(".000", "");
  return [nbf !== undefined && `from ${formatTime(nbf)}`, exp !== undefined && `until ${formatTime(exp)}`]
    .filter(Boolean)
    .join(" ");
}

/**
 * A listing without constraints, such as the key's PEM file, must not lift the constraints of another listing. A skipped
 * one must not widen them, so it applies only where no other has any. Returns undefined if all are skipped.
 */
function mergeListings(key: PublicKey, allListings: KeyConstraints[]): KeyRingEntry | undefined {
  const usable = allListings.filter(({ skipped }) => !skipped);
  if (usable.length === 0) return undefined;
  const listings = usable.some(hasScope) ? usable : allListings;
  const algs = listings.map(({ alg }) => alg).filter((alg) => alg !== undefined);
  return {
    key,
    issuer: listings.find(({ issuer }) => issuer !== undefined)?.issuer,
    isRevoked: listings.some(({ revoked }) => revoked),
    allowedAlgs: algs.length > 0 ? algs : undefined,
    grants: (listings.some(hasScope) ? listings.filter(hasScope) : listings).map((terms) => ({
      terms,
      agents: terms.agents && new Set(terms.agents.map(toMapKey)),
    })),
  };
}

function coversAgent({ agents }: KeyRingEntry["grants"][0], agent: string | undefined): boolean {
  return !agents || (agent !== undefined && agents.has(toMapKey(agent)));
}

export function createRevokedCheck({ fingerprint }: PublicKey): Check {
  return createFailedCheck("key-revoked", `the key that signed, ${fingerprint}, is revoked`);
}

export class KeyRing {
  /** Ordered by most recent valid signature on a Statement. */
  readonly entries: KeyRingEntry[] = [];
  private readonly entriesByFingerprint = new Map<string, KeyRingEntry>();
  /** The key that last signed under each `keyid`. A keyid is unsigned, so it only decides which key is tried first. */
  private readonly entriesByKeyid = new Map<unknown, KeyRingEntry>();
  private searchCount = 0;

  constructor(trustedKeys: readonly TrustedKey[]) {
    const listingsByFingerprint = new Map<string, [PublicKey, KeyConstraints[]]>();
    for (const { key, terms } of trustedKeys) {
      const listed = listingsByFingerprint.get(key.fingerprint);
      if (listed) listed[1].push(terms);
      else listingsByFingerprint.set(key.fingerprint, [key, [terms]]);
    }
    for (const [key, listings] of listingsByFingerprint.values()) {
      const entry = mergeListings(key, listings);
      if (!entry) continue;
      this.entries.push(entry);
      this.entriesByFingerprint.set(key.fingerprint, entry);
    }
  }

  /** `time` is the receipt's timestamp in milliseconds, or NaN. */
  evaluateReceiptKey(key: PublicKey, agent: string | undefined, time: number): TrustDecision {
    if (this.entries.length === 0) return NO_TRUSTED_KEY;
    const { fingerprint } = key;
    const entry = this.entriesByFingerprint.get(fingerprint);
    if (!entry) {
      const message = `the receipt's key, ${fingerprint}, is not among the trusted keys`;
      return { check: createFailedCheck("untrusted-signer", message) };
    }
    const { issuer } = entry;
    if (entry.isRevoked) return { check: createRevokedCheck(key), issuer };
    let agentTerms: KeyConstraints | undefined;
    for (const grant of entry.grants) {
      if (!coversAgent(grant, agent)) continue;
      agentTerms = grant.terms;
      if (isInPeriod(agentTerms, time)) return { check: PASSED, issuer: agentTerms.issuer ?? issuer };
    }
    if (!agentTerms) {
      const agentName = agent === undefined ? "a receipt with no agent" : `agent ${quoteText(agent)}`;
      const message = `the key ${fingerprint} may not sign for ${agentName}`;
      return { check: createFailedCheck("agent-not-allowed", message), issuer };
    }
    const violation = Number.isNaN(time) ? "has no date to compare" : "is dated outside that period";
    const message = `the key ${fingerprint} may sign ${formatKeyPeriod(agentTerms)}, and the receipt ${violation}`;
    return { check: createFailedCheck("outside-key-period", message), issuer: agentTerms.issuer ?? issuer };
  }

  /** The latest `exp` under which the key may sign for `agent`, in milliseconds. Undefined if there is no such limit. */
  getKeyExpiry(fingerprint: string, agent: string | undefined): number | undefined {
    const grants = this.entriesByFingerprint.get(fingerprint)?.grants.filter((grant) => coversAgent(grant, agent));
    const expiry = Math.max(...(grants ?? []).map(({ terms }) => terms.exp ?? Number.POSITIVE_INFINITY));
    return Number.isFinite(expiry) ? 1000 * expiry : undefined;
  }

  /** The key, revoked or not, that most likely made a signature with this `keyid`, excluding `triedEntries`. */
  getNextCandidate(keyid: unknown, triedEntries: ReadonlySet<KeyRingEntry>): KeyRingEntry | undefined {
    const { entries } = this;
    if (triedEntries.size === 0) return this.entriesByKeyid.get(keyid) ?? entries[0];
    if (triedEntries.size < MAX_RECENT_KEY_COUNT || !triedEntries.has(entries[0]))
      return entries.find((entry) => !triedEntries.has(entry));
    while (triedEntries.size < entries.length) {
      const entry = entries[this.searchCount++ % entries.length];
      if (!triedEntries.has(entry)) return entry;
    }
    return undefined;
  }

  recordSigner(entry: KeyRingEntry, keyid: unknown): void {
    const { entries, entriesByKeyid } = this;
    if (entry !== entries[0]) entries.unshift(...entries.splice(entries.indexOf(entry), 1));
    if (typeof keyid === "string" && entriesByKeyid.size < MAX_KEYID_COUNT) entriesByKeyid.set(keyid, entry);
  }
}
