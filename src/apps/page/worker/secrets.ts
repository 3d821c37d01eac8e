// Recognizes secrets by the commitments in the records' profiles, and decodes those that were saved as text.
import { hexToBytes } from "@noble/hashes/utils.js";
import { decodeUtf8 } from "../../../core/bytes.ts";
import { tryDecodeBase64 } from "../../../hash/engine/base64.ts";
import { computeCommitment, getDerivation } from "../../../hash/profile/salt.ts";
import type { Claim } from "./claims.ts";
import type { Entry } from "./entries.ts";

export function listCommitments(claims: Claim[]): Set<string> {
  const commitments = claims.flatMap(({ profile }) =>
    profile?.salt_mode === "static"
      ? String(profile.salt_reference)
      : ((profile && getDerivation(profile)?.key_commitment) ?? []),
  );
  return new Set(commitments.map((commitment) => commitment.toLowerCase()));
}

/** The secrets that `bytes` may stand for, each with the details that say how it was decoded. */
function listDecodings(bytes: Uint8Array): [secret: Uint8Array, ...details: string[]][] {
  const decodings: ReturnType<typeof listDecodings> = [[bytes]];
  const text = decodeUtf8(bytes);
  const hex = /^(?:0x)?((?:[\da-f]{2})+)$/i.exec(text.trim())?.[1];
  if (hex) decodings.push([hexToBytes(hex), "decoded from hex"]);
  const base64Bytes = tryDecodeBase64(text.trim());
  if (base64Bytes?.length) decodings.push([base64Bytes, "decoded from base64"]);
  for (const newline of ["\n", "\r\n"])
    if (text.endsWith(newline)) decodings.push([bytes.subarray(0, -newline.length), "without its final newline"]);
  return decodings;
}

/** Sets `entry.secrets` from its `bytes`. Returns whether it is the secret of one of `commitments`. */
export function decodeSecret(entry: Entry, bytes: Uint8Array, commitments: Set<string>): boolean {
  const decodings = listDecodings(bytes);
  const [committed, ...details] = decodings.find(([secret]) => commitments.has(computeCommitment(secret))) ?? [];
  if (committed) Object.assign(entry, { secrets: [committed], details });
  else if (entry.role === "secret") entry.secrets = decodings.map(([secret]) => secret);
  return committed !== undefined;
}
