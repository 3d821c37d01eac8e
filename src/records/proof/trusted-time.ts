// Trusted time: RFC 3161 tokens over checkpoints, under the caller's root certificates.
import { encodeUtf8 } from "../../core/bytes.ts";
import { MAX_CLOCK_SKEW_MS, parseTimestamp } from "../../core/time.ts";
import { parseCertificates, verifyTimestamp } from "../../log/timestamp.ts";

/** Resolves to the token's time in milliseconds, or to the reason why it is not trusted. */
export type TimestampVerifier = (
  response: Uint8Array,
  checkpointText: string,
) => Promise<number | { code: "timestamp-invalid" | "timestamp-untrusted"; message: string }>;

/** If a receipt's own `time`, in milliseconds, is later than a trusted timestamp allows, returns a message that says so. */
export function describeLateDate(time: number, trustedTimestamp: string): string | undefined {
  return time > parseTimestamp(trustedTimestamp) + MAX_CLOCK_SKEW_MS
    ? `the receipt is dated over five minutes after ${trustedTimestamp}, when a trusted timestamp shows that it existed`
    : undefined;
}

const verifiers = /* @__PURE__ */ new WeakMap<readonly string[], Promise<TimestampVerifier>>();

/** `rootCertificates` are in PEM, and are parsed once for each array. Rejects with `invalid-key` if one is malformed. */
export function loadTimestampVerifier(rootCertificates: readonly string[]): Promise<TimestampVerifier> {
  const verifier = verifiers.get(rootCertificates) ?? createTimestampVerifier(rootCertificates);
  verifiers.set(rootCertificates, verifier);
  return verifier;
}

async function createTimestampVerifier(rootCertificates: readonly string[]): Promise<TimestampVerifier> {
  const roots = (await Promise.all(rootCertificates.map(parseCertificates))).flat();
  return async (response, checkpointText) => {
    const result = await verifyTimestamp(response, encodeUtf8(checkpointText), roots);
    if (result.status === "trusted") return result.time.getTime();
    const problem = result.status === "invalid" ? "not valid" : "not trusted";
    return { code: `timestamp-${result.status}`, message: `the timestamp is ${problem}: ${result.reason}` };
  };
}
