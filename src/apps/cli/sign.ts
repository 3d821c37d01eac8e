import type { Command } from "commander";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { importPrivateKey } from "../../keys/import-key.ts";
import { type Envelope, parseIfEnvelope } from "../../records/statement/dsse.ts";
import { LEGACY } from "../../records/statement/format.ts";
import { addSignature, signStatement } from "../../records/statement/sign.ts";
import { createRoundIntegersOption } from "./flags.ts";
import { parseFile, printJson, readAllBytes } from "./io.ts";
import { LineTrackingInput } from "./line-tracking.ts";

interface SignFlags {
  privateKey: string;
  keyid?: string;
  legacy?: boolean;
  roundIntegers?: boolean;
}

async function signDocument(
  text: Uint8Array,
  signer: CryptoKey,
  { keyid, legacy, roundIntegers }: SignFlags,
): Promise<Envelope> {
  const envelope = parseIfEnvelope(text);
  if (!envelope) {
    return (await signStatement(text, { signer, keyid, roundIntegers, contentRootAlg: legacy ? LEGACY : undefined }))
      .envelope;
  }
  if (legacy) throw createInvalidArgumentError("an envelope's payload is signed as it is, so --legacy does not apply");
  return addSignature(envelope, { signer, keyid });
}

async function runSign(name: string, flags: SignFlags): Promise<void> {
  const signer = await parseFile(flags.privateKey, importPrivateKey);
  const input = new LineTrackingInput(name, true);
  try {
    await printJson(await signDocument(await readAllBytes(input.readChunks()), signer, flags));
  } catch (error) {
    await input.reportError(error);
  }
}

export function addSignCommand(program: Command): void {
  program
    .command("sign")
    .description(
      "sign an in-toto Statement, or add a signature to an envelope, and print the DSSE envelope on one line",
    )
    .argument("[file]", '"-" is standard input', "-")
    .requiredOption("--private-key <file>", "a private key, such as keygen makes")
    .option("--keyid <text>", "a hint at which key signed")
    .option("--legacy", `sign under ${LEGACY} instead of JCS`)
    .addOption(createRoundIntegersOption())
    .action(runSign);
}
