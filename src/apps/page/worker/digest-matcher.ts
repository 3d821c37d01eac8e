// Finds the claims that a file satisfies. The audit checks each match again, so no verdict depends on this code.

import { isGzipName } from "../../../audit/content/names.ts";
import { decompressChunks } from "../../../buckets/gzip.ts";
import { hashStream } from "../../../hash/any-content.ts";
import { getProfileSteps } from "../../../hash/config.ts";
import { createProfile } from "../../../hash/profile/presets.ts";
import type { SecretRing } from "../../../keys/trust/secrets.ts";
import { type Claim, isSalted } from "./claims.ts";
import { type Entry, ignoreCorruption } from "./entries.ts";
import { PAGE_PLATFORM } from "./platform.ts";

/** A receipt without a profile can be checked once the user assumes one of these. */
export const ASSUMABLE_PRESETS = ["text", "json", "binary"] as const;

export async function findMatches(entry: Entry, claims: Claim[], ring: SecretRing): Promise<Claim[]> {
  /** By the steps of an unsalted profile, so that the file is read once for all the claims under it. */
  const cachedDigests = new Map<number, (string | undefined)[]>();

  async function isMatch(claim: Claim): Promise<boolean> {
    const { subject, hexDigests, receiptId, saltKey } = claim;
    if (subject) return entry.subjectFile.matchesAnySubject(subject.digests, {});
    for (const profile of claim.profile ? [claim.profile] : ASSUMABLE_PRESETS.map((name) => createProfile(name))) {
      const steps = getProfileSteps(profile);
      for (const secrets of ring.getCandidates(profile, saltKey && [saltKey]).candidates) {
        const forms = [entry.open(), ...(isGzipName(entry.key) ? [decompressChunks(entry.open(), PAGE_PLATFORM)] : [])];
        const options = { ...secrets, receiptId, roundIntegers: true };
        const digests =
          (!isSalted(claim) && cachedDigests.get(steps)) ||
          (await Promise.all(forms.map((form) => hashStream(form, profile, options).catch(ignoreCorruption))));
        if (!isSalted(claim)) cachedDigests.set(steps, digests);
        if (digests.includes(`sha256:${hexDigests[0]}`)) return true;
      }
    }
    return false;
  }

  const matches: Claim[] = [];
  for (const claim of claims) if (await isMatch(claim).catch(ignoreCorruption)) matches.push(claim);
  return matches;
}
