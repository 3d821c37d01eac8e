import { createHash, createHmac } from "node:crypto";
import { hash, saltedProfile } from "receipt-hash";
import type { BenchmarkGroup, Comparison } from "../compare.ts";
import { Random } from "../random.ts";
import { generateText } from "../texts.ts";

const secret = new Random().nextBytes(32);
const receiptId = "STR-00000000A1";

/** HKDF as two HMACs, which is quicker than `hkdfSync`. */
function deriveSalt(salt: string, material: string | Uint8Array): Uint8Array {
  const extracted = createHmac("sha256", salt).update(material).digest();
  return createHmac("sha256", extracted).update("content\x01").digest();
}

const MODES = [
  { mode: "hkdf", secrets: { key: secret }, getPeerSalt: () => deriveSalt(receiptId, secret) },
  { mode: "per_receipt", secrets: {}, getPeerSalt: () => deriveSalt("", receiptId) },
  { mode: "static", secrets: { salt: secret }, getPeerSalt: () => secret },
] as const;

function createSaltComparisons(length: number): Comparison[] {
  const text = generateText("french", length);
  return MODES.map(({ mode, secrets, getPeerSalt }) => {
    const profile = saltedProfile("text", { mode, ...secrets });
    const options = { ...secrets, receiptId };
    const computePeerDigest = (): string =>
      createHash("sha256").update(getPeerSalt()).update(text.normalize("NFC")).digest("hex");
    return {
      name: `${mode}, ${length} characters`,
      bytes: Buffer.byteLength(text),
      expected: hash(text, profile, { ...options, engine: "js" }),
      ours: () => hash(text, profile, options),
      peers: { "normalize, node:crypto": () => `sha256:${computePeerDigest()}` },
    };
  });
}

export function createSaltGroups(): BenchmarkGroup[] {
  return [
    { title: "a salted string", target: "none", createComparisons: () => [64, 3000].flatMap(createSaltComparisons) },
  ];
}
