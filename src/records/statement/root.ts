import { encodeUtf8, isBytes } from "../../core/bytes.ts";
import { DIGEST_PREFIX_LENGTH } from "../../core/digest.ts";
import type { Content } from "../../core/stage.ts";
import { canonicalizeToBytes } from "../../hash/canonical.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { hash } from "../../hash/hash.ts";
import { getRootDialect, JCS, type Statement, validateRootAlgorithm, validateStatement } from "./format.ts";
import { StatementPayload } from "./payload.ts";

/** Validates the text strictly, and returns only the members that verification reads. */
export function readStatement(text: Content): Statement {
  return new StatementPayload(typeof text === "string" ? encodeUtf8(text) : text).parseStatement("projected");
}

/** The canonical bytes of `statement`, with no member added: JCS, unless it declares the legacy algorithm. */
export function canonicalizeStatement(statement: Statement<object>): Uint8Array<ArrayBuffer> {
  validateStatement(statement);
  return canonicalizeToBytes(statement, getRootDialect(validateRootAlgorithm(statement.contentRootAlg) ?? JCS));
}

export function computePayloadRoot(payload: Uint8Array, engine?: Engine): string {
  return hash(payload, "binary", { engine }).slice(DIGEST_PREFIX_LENGTH);
}

/** The content root in hex. Bytes are hashed unchanged, as a verifier must hash them. */
export function statementContentRoot(statement: Statement<object> | Uint8Array): string {
  return computePayloadRoot(isBytes(statement) ? statement : canonicalizeStatement(statement));
}
