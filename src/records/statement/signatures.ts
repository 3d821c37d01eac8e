// Searches an envelope's signatures for one by a trusted key.
import type { Digest } from "../../core/digest.ts";
import { type Check, createFailedCheck, createIncompleteCheck, PASSED } from "../../core/verdict.ts";
import { tryDecodeBase64 } from "../../hash/engine/base64.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { hasScope } from "../../keys/trust/key-set.ts";
import { createRevokedCheck, type KeyRing, type KeyRingEntry } from "../../keys/trust/trust.ts";
import { type DecodedEnvelope, encodePreAuthentication } from "./dsse.ts";

export interface SignatureResult {
  signature: Check;
  /** Set only if it fails, because `signature` passes only under a trusted key. */
  trust?: Check | undefined;
  signer?: Digest;
  issuer?: string | undefined;
  /** Whether the key is limited to a period or to some agents, neither of which a Statement has. */
  hasKeyScope?: boolean;
}

export interface SignatureSettings {
  trust: KeyRing | Promise<KeyRing>;
  engine: Engine;
}

/** `envelope` is read before the first `await`. */
export async function checkSignatures(
  envelope: DecodedEnvelope,
  { trust, engine }: SignatureSettings,
): Promise<SignatureResult> {
  const signatures = [];
  for (const entry of envelope.signatures) {
    const value = tryDecodeBase64(entry?.sig, engine);
    if (value?.length) signatures.push({ value, keyid: entry?.keyid });
  }
  if (signatures.length === 0)
    return { signature: createFailedCheck("unsigned", "the envelope has no signature in base64") };
  const message = encodePreAuthentication(envelope.payloadType, envelope.payload);
  const keyRing = trust instanceof Promise ? await trust : trust;
  if (keyRing.entries.length === 0) {
    const note = envelope.isBundle ? "; a keyless identity is for Sigstore's own tools, such as cosign, to check" : "";
    const reason = `no trusted key was given, so no signature was checked${note}`;
    return { signature: createIncompleteCheck("no-trusted-key", reason) };
  }

  let revokedResult: SignatureResult | undefined;
  // The second pass has the host confirm each rejection, and runs only before the record would fail.
  for (const isSpeculative of [true, false]) {
    for (const { value, keyid } of signatures) {
      const triedEntries = new Set<KeyRingEntry>();
      // The order is read again at each step, because a concurrent record may have found the signer.
      let entry = keyRing.getNextCandidate(keyid, triedEntries);
      for (; entry; entry = keyRing.getNextCandidate(keyid, triedEntries)) {
        if (await entry.key.verifier.verify(message, value, { engine, isSpeculative, allowedAlgs: entry.allowedAlgs }))
          break;
        triedEntries.add(entry);
      }
      if (!entry) continue;
      keyRing.recordSigner(entry, keyid);
      const { key, issuer, isRevoked, grants } = entry;
      const signer = key.fingerprint;
      if (!isRevoked) return { signature: PASSED, signer, issuer, hasKeyScope: hasScope(grants[0].terms) };
      revokedResult ??= { signature: PASSED, trust: createRevokedCheck(key), signer, issuer };
    }
  }
  const causes = keyRing.entries.some(({ allowedAlgs }) => allowedAlgs)
    ? 'the payload has changed, another key signed it, or the key\'s "alg" forbids its scheme'
    : "the payload has changed, or another key signed it";
  const reason = `no signature verifies under a trusted key: ${causes}`;
  return revokedResult ?? { signature: createFailedCheck("signature-invalid", reason) };
}
