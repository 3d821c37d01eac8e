// The archives that `verify` is timed on.
import { generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { canonicalize, createProfile, hash, hashValue, saltedProfile } from "receipt-hash";
import { generateReceiptBody } from "../documents.ts";
import { Random } from "../random.ts";
import { generateText, SCRIPTS } from "../texts.ts";

export const KEYS = {
  ed25519: generateKeyPairSync("ed25519"),
  p256: generateKeyPairSync("ec", { namedCurve: "P-256" }),
};
export const SALT_KEY = new Uint8Array(32).fill(7);

export const exportPem = (publicKey: KeyObject): string => publicKey.export({ type: "spki", format: "pem" }) as string;

export interface Exchange {
  receipt: { id: string };
  input: string;
  output: object;
}

/** Chained receipts that record their profiles. `decisionOf` may change each one's decision. */
export function* generateReceiptChain(
  count: number,
  getDecision: (id: string) => object = () => ({}),
): Generator<{ id: string }> {
  const random = new Random(4);
  const dialect = createProfile("json", { canonicalization_profile: "signatrust-deterministic-json-v1" });
  const profiles = { input_profile: createProfile("text"), output_profile: createProfile("json") };
  const public_key = KEYS.ed25519.publicKey.export({ type: "spki", format: "der" }).toString("base64");
  let previous_hash: string | null = null;
  for (let sequence = 1; sequence <= count; sequence++) {
    const draft = generateReceiptBody(random, sequence);
    const id = `${draft.id}-${sequence}`;
    const body = { ...draft, id, decision: { ...draft.decision, ...profiles, ...getDecision(id) }, previous_hash };
    const receipt_hash: string = hashValue(body, dialect);
    const value = sign(null, Buffer.from(receipt_hash), KEYS.ed25519.privateKey).toString("base64");
    const receipt = { ...body, receipt_hash, signature: { algorithm: "ed25519", public_key, value } };
    yield receipt;
    previous_hash = receipt_hash;
  }
}

/** Receipts with about 3 kB of content each: a prompt, a third of them not in English, and an answer as a JSON value. */
export function* generateExchanges(count: number, key?: Uint8Array): Generator<Exchange> {
  const random = new Random(5);
  const prompts = Array.from({ length: 500 }, () =>
    generateText(random.nextBoolean(0.67) ? "english" : random.pick(SCRIPTS), 2000, random),
  );
  const [input_profile, output_profile] = (["input", "output"] as const).map((info, side) =>
    key ? saltedProfile(side ? "json" : "text", { key, info }) : createProfile(side ? "json" : "text"),
  );
  let content = { input: "", output: {} };
  const getDecision = (receiptId: string): object => {
    const reasons = Array.from({ length: 5 }, () => ({
      text: generateText("english", 140, random),
      weight: random.nextInteger(1, 99) / 100,
    }));
    content = {
      input: `${receiptId}\n${random.pick(prompts)}`,
      output: { verdict: "approve", reasons, tokens: random.nextInteger(9, 999) },
    };
    const options = key && { key, receiptId };
    const digests = {
      input_hash: hash(content.input, input_profile, options),
      output_hash: hashValue(content.output, output_profile, options),
    };
    return { ...digests, input_profile, output_profile };
  };
  for (const receipt of generateReceiptChain(count, getDecision)) yield { receipt, ...content };
}

/** Envelopes of Statements of about 700 bytes, under JCS. */
export function* generateEnvelopes(count: number, algorithm: keyof typeof KEYS): Generator<object> {
  const random = new Random(6);
  const payloadType = "application/vnd.in-toto+json";
  for (let index = 0; index < count; index++) {
    const text = canonicalize({
      _type: "https://in-toto.io/Statement/v1",
      subject: [{ name: `model-${index}.bin`, digest: { sha256: random.nextHex(64) } }],
      predicateType: "https://b7n0de.com/attestation/eval-result/v0.1",
      contentRootAlg: "jcs-sha256-v1",
      predicate: {
        verifier: { id: "https://example.org/evaluator" },
        evaluatedAt: new Date(1.7e12 + index * 60_000).toISOString(),
        suite: { name: "safety", version: "4" },
        claims: ["accuracy", "refusals", "toxicity"].map((metric) => ({
          metric,
          comparator: ">=",
          threshold: `0.${random.nextInteger(10, 99)}`,
          passed: true,
        })),
        sampleSize: random.nextInteger(100, 9000),
      },
    });
    const signed = Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${text.length} ${text}`);
    const sig = sign(algorithm === "p256" ? "sha256" : null, signed, KEYS[algorithm].privateKey).toString("base64");
    yield { payload: btoa(text), payloadType, signatures: [{ sig }] };
  }
}
