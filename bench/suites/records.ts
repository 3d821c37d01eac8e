import { generateKeyPairSync, sign, verify } from "node:crypto";
import { importPrivateKey, sealReceipt, signStatement, verifyReceipt, verifyStatement } from "receipt-hash";
import { stringify } from "safe-stable-stringify";
import type { BenchmarkGroup, Comparison } from "../compare.ts";
import { generateReceiptBody } from "../documents.ts";
import { computeHostDigest } from "../peers.ts";
import { Random } from "../random.ts";
import { generateText } from "../texts.ts";

const PEER = "safe-stable-stringify, node:crypto";
const { privateKey, publicKey } = generateKeyPairSync("ed25519");
const trust = { publicKeys: [publicKey.export({ type: "spki", format: "pem" })] };
const importSigner = (): Promise<CryptoKey> => importPrivateKey(privateKey.export({ type: "pkcs8", format: "pem" }));

async function createReceiptComparisons(length: number): Promise<Comparison[]> {
  const { id, agent, model, metadata, timestamp } = generateReceiptBody(new Random());
  const [input, output] = ["english", "french"].map((script) => generateText(script as "english", length / 2));
  const draft = { id, agent, model, metadata, timestamp, decision: { type: "review" }, input, output };
  const options = { signer: await importSigner() };
  const receipt = await sealReceipt(draft, { ...options, engine: "js" });
  const text = JSON.stringify(receipt);
  const { receipt_hash: _hash, signature: _signature, ...body } = receipt;
  const hashContent = (): object => ({
    input_hash: computeHostDigest(input.normalize()),
    output_hash: computeHostDigest(output.normalize()),
  });

  const sealWithPeer = (): string => {
    const digest = computeHostDigest(
      stringify({ ...body, decision: { ...body.decision, ...hashContent() } }) as string,
    );
    return sign(null, Buffer.from(digest), privateKey).toString("base64");
  };
  const verifyWithPeer = (): string | false => {
    const { receipt_hash, signature, ...rest } = JSON.parse(text);
    const isIntact =
      computeHostDigest(stringify({ ...rest, decision: { ...rest.decision, ...hashContent() } }) as string) ===
      receipt_hash;
    return (
      isIntact &&
      verify(null, Buffer.from(receipt_hash), publicKey, Buffer.from(signature.value, "base64")) &&
      "verified"
    );
  };
  const bytes = length + text.length;
  const sealWithLibrary = async (): Promise<string> => (await sealReceipt(draft, options)).signature.value;
  const verifyWithLibrary = async (): Promise<string> =>
    (await verifyReceipt(text, { ...trust, input, output })).verdict;
  return [
    {
      name: `sealReceipt, ${length} B`,
      bytes,
      expected: receipt.signature.value,
      ours: sealWithLibrary,
      peers: { [PEER]: sealWithPeer },
    },
    {
      name: `verifyReceipt, ${length} B`,
      bytes,
      expected: "verified",
      ours: verifyWithLibrary,
      peers: { [PEER]: verifyWithPeer },
    },
  ];
}

async function createStatementComparison(
  contentRootAlg: "jcs-sha256-v1" | "legacy-sortkeys-json-v0",
  records: number,
): Promise<Comparison> {
  const random = new Random();
  const predicate = { records: Array.from({ length: records }, () => generateReceiptBody(random)) };
  const statement = {
    _type: "https://in-toto.io/Statement/v1",
    subject: [{ name: "decision", digest: { sha256: "0".repeat(64) } }],
    predicateType: "https://example.org/v1",
    predicate,
  };
  const text = JSON.stringify(
    (await signStatement(statement, { signer: await importSigner(), contentRootAlg })).envelope,
  );
  const verifyWithPeer = (): string | false => {
    const { payload, payloadType, signatures } = JSON.parse(text);
    const body = Buffer.from(payload, "base64");
    const signed = Buffer.concat([Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${body.length} `), body]);
    const isCanonical = stringify(JSON.parse(`${body}`)) === `${body}` && computeHostDigest(body) !== "";
    return isCanonical && verify(null, signed, publicKey, Buffer.from(signatures[0].sig, "base64")) && "verified";
  };
  const ours = async (): Promise<string> => (await verifyStatement(text, trust)).verdict;
  const name = `verifyStatement, ${contentRootAlg.split("-")[0]}, ${text.length} B`;
  return { name, bytes: text.length, expected: "verified", ours, peers: { [PEER]: verifyWithPeer } };
}

export function createRecordGroups(): BenchmarkGroup[] {
  const createComparisons = async (): Promise<Comparison[]> => [
    ...(await createReceiptComparisons(64)),
    ...(await createReceiptComparisons(1e5)),
    ...(await Promise.all(
      [1, 500].flatMap((records) => [
        createStatementComparison("jcs-sha256-v1", records),
        createStatementComparison("legacy-sortkeys-json-v0", records),
      ]),
    )),
  ];
  return [{ title: "one record at a time", target: "none", createComparisons }];
}
