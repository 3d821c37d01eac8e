import type { Command } from "commander";
import { areBytesEqual } from "../../core/bytes.ts";
import { canonicalizeText } from "../../hash/canonical.ts";
import { decodeInTotoEnvelope, parseIfEnvelope } from "../../records/statement/dsse.ts";
import {
  getRootAlgorithm,
  getRootDialect,
  JCS,
  LEGACY,
  validateRootAlgorithm,
} from "../../records/statement/format.ts";
import { readStatement, statementContentRoot } from "../../records/statement/root.ts";
import { printOutput, printWarning, readAllBytes } from "./io.ts";
import { LineTrackingInput } from "./line-tracking.ts";

function getRootPreimage(text: Uint8Array): Uint8Array {
  const envelope = parseIfEnvelope(text);
  if (envelope) {
    const { payload } = decodeInTotoEnvelope(envelope);
    getRootAlgorithm(readStatement(payload));
    return payload;
  }
  const statement = readStatement(text);
  // A payload that was saved from a legacy envelope keeps its root.
  if (getRootAlgorithm(statement) === LEGACY && areBytesEqual(text, canonicalizeText(text, LEGACY))) return text;
  if (getRootAlgorithm(statement) === LEGACY && !statement.contentRootAlg) {
    printWarning("this is the JCS root of the Statement as it stands; signing adds contentRootAlg, which changes it");
  }
  return canonicalizeText(text, getRootDialect(validateRootAlgorithm(statement.contentRootAlg) ?? JCS));
}

async function runRoot(name: string): Promise<void> {
  const input = new LineTrackingInput(name, true);
  try {
    await printOutput(`${statementContentRoot(getRootPreimage(await readAllBytes(input.readChunks())))}\n`);
  } catch (error) {
    await input.reportError(error);
  }
}

export function addRootCommand(program: Command): void {
  program
    .command("root")
    .description("print the content root of an envelope's payload, or of a Statement once it is made canonical")
    .argument("[file]", '"-" is standard input', "-")
    .action(runRoot);
}
