// The script that anyone would write to verify JSON Lines of records: one thread, and the fastest usual libraries.
//     node obvious-script.js FILE PUBLIC_KEY [CONTENT_FOLDER] [SALT_KEY]
import { createHash, createPublicKey, hash, hkdfSync, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Envelope, Receipt } from "receipt-hash";
import { stringify } from "safe-stable-stringify";

const [file, keyFile, directory, saltKeyFile] = process.argv.slice(2);
const key = createPublicKey(readFileSync(keyFile));
const saltKey = saltKeyFile && readFileSync(saltKeyFile);
let previous: string | null = null;

function computeDigest(text: string, id: string, info: string): string {
  if (!saltKey) return `sha256:${hash("sha256", text)}`;
  const salt = new Uint8Array(hkdfSync("sha256", saltKey, id, info, 32));
  return `sha256:${createHash("sha256").update(salt).update(text).digest("hex")}`;
}

function verifyReceipt({ receipt_hash, signature, ...body }: Receipt, input?: string, output?: unknown): boolean {
  const { id, decision } = body;
  const isLinked = body.previous_hash === previous;
  previous = receipt_hash;
  if (directory) {
    input = readFileSync(`${directory}/${id}.input.txt`, "utf8");
    output = JSON.parse(readFileSync(`${directory}/${id}.output.json`, "utf8"));
  }
  return (
    isLinked &&
    verify(null, Buffer.from(receipt_hash), key, Buffer.from(signature.value, "base64")) &&
    `sha256:${hash("sha256", stringify(body) as string)}` === receipt_hash &&
    (input === undefined ||
      (computeDigest(input.normalize(), id, "input") === decision.input_hash &&
        computeDigest(stringify(output) as string, id, "output") === decision.output_hash))
  );
}

function verifyEnvelope({ payload, payloadType, signatures }: Envelope): boolean {
  const body = Buffer.from(payload, "base64");
  const signed = Buffer.concat([Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${body.length} `), body]);
  const text = body.toString();
  return (
    verify(key.asymmetricKeyType === "ec" ? "sha256" : null, signed, key, Buffer.from(signatures[0].sig, "base64")) &&
    stringify(JSON.parse(text)) === text &&
    hash("sha256", body) !== ""
  );
}

for (const line of readFileSync(file, "utf8").trimEnd().split("\n")) {
  const record = JSON.parse(line);
  const isValid = record.payload
    ? verifyEnvelope(record)
    : verifyReceipt(record.receipt ?? record, record.input, record.output);
  if (!isValid) process.exitCode = 1;
}
