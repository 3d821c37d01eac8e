// Sealing as an issuer would write it with node:crypto.
import { createHmac, generateKeyPairSync, hash, hkdfSync, randomUUID, sign } from "node:crypto";
import { stringify } from "safe-stable-stringify";
import { buildBodyByHand, type Draft, type Previous, SALT_KEY } from "./drafts.ts";

export const { privateKey, publicKey } = generateKeyPairSync("ed25519");

/** HKDF for one block of output. Two HMACs are quicker than hkdfSync, which makes a key object for each call. */
function deriveSalt(id: string, info: string): Buffer {
  return createHmac("sha256", createHmac("sha256", id).update(SALT_KEY).digest()).update(`${info}\x01`).digest();
}
if (!deriveSalt("id", "input").equals(Buffer.from(hkdfSync("sha256", SALT_KEY, "id", "input", 32))))
  throw new Error("The hand-written HKDF is wrong");

/** All of a receipt but its signature. */
export function linkByHand(draft: Draft, previous: Previous | undefined): Previous {
  const id = draft.id ?? `STR-${randomUUID()}`;
  const digest = (text: string, info: string): string =>
    `sha256:${hash("sha256", draft.inputProfile ? Buffer.concat([deriveSalt(id, info), Buffer.from(text)]) : text)}`;
  const digests = [digest(draft.input.normalize("NFC"), "input"), digest(stringify(draft.output), "output")];
  const body = buildBodyByHand(draft, id, previous, digests);
  return Object.assign(body, { receipt_hash: `sha256:${hash("sha256", stringify(body))}` });
}

const SPKI = publicKey.export({ type: "spki", format: "der" }).toString("base64");

export function attachSignature(linked: Previous, signature: Buffer): Previous {
  return Object.assign(linked, {
    signature: { algorithm: "ed25519", public_key: SPKI, value: signature.toString("base64") },
  });
}

export function sealByHand(draft: Draft, previous: Previous | undefined): Previous {
  const linked = linkByHand(draft, previous);
  return attachSignature(linked, sign(null, Buffer.from(linked.receipt_hash), privateKey));
}
