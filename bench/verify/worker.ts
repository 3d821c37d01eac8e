// The Worker that bench/verify/workerd.ts times. A request holds a public key, then lines of receipts with their content.
import { verifyRecord } from "receipt-hash";
import { stringify } from "safe-stable-stringify";
import { computeSubtleDigest } from "../subtle-digest.ts";

const encoder = new TextEncoder();
const decodeBase64 = (base64: string): Uint8Array<ArrayBuffer> => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
const computeDigest = (text: string | undefined): Promise<string> => computeSubtleDigest(encoder.encode(text));

type LineVerifier = (line: string) => Promise<boolean>;

function createLibraryVerifier(spki: string): LineVerifier {
  const options = { publicKeys: [spki] };
  return async (line) => (await verifyRecord(line, options)).verdict === "verified";
}

async function createBaselineVerifier(spki: string): Promise<LineVerifier> {
  const key = await crypto.subtle.importKey("spki", decodeBase64(spki), "Ed25519", false, ["verify"]);
  return async (line) => {
    const { receipt, input, output } = JSON.parse(line);
    const { receipt_hash, signature, ...body } = receipt;
    return (
      (await crypto.subtle.verify("Ed25519", key, decodeBase64(signature.value), encoder.encode(receipt_hash))) &&
      (await computeDigest(stringify(body))) === receipt_hash &&
      (await computeDigest(input.normalize())) === body.decision.input_hash &&
      (await computeDigest(stringify(output))) === body.decision.output_hash
    );
  };
}

export default {
  async fetch(request: Request): Promise<Response> {
    const [spki, ...lines] = (await request.text()).split("\n");
    const verifyLine = await (request.url.endsWith("?ours") ? createLibraryVerifier : createBaselineVerifier)(spki);
    for (const line of lines)
      if (!(await verifyLine(line))) return new Response(`not verified: ${line}`, { status: 500 });
    return new Response();
  },
};
