// Citing a Statement by its content root, and checking a citation.
import { bytesToHex } from "@noble/hashes/utils.js";
import { isBytes } from "../../core/bytes.ts";
import { tryDecodeBase64 } from "../../hash/engine/base64.ts";
import { decodeInTotoEnvelope, type Envelope, isEnvelopeLike } from "./dsse.ts";
import type { Statement } from "./format.ts";
import { canonicalizeStatement, readStatement, statementContentRoot } from "./root.ts";

/** An envelope or its payload's bytes, whose root is that of what was signed; or an unsigned Statement. */
export type Evidence = Envelope | Uint8Array | Statement<object>;

export interface EvidenceRef {
  digest: { sha256: string };
  predicateType?: string;
  [member: string]: unknown;
}

const HEX_ROOT = /^[0-9a-f]{64}$/i;

function getEvidenceBytes(evidence: Evidence): Uint8Array {
  if (isBytes(evidence)) return evidence;
  return isEnvelopeLike(evidence)
    ? decodeInTotoEnvelope(evidence).payload
    : canonicalizeStatement(evidence as Statement);
}

/** An entry for `evidenceRefs`, with any further members, such as `relation`. */
export function citeStatement(evidence: Evidence, members: Record<string, unknown> = {}): EvidenceRef {
  const bytes = getEvidenceBytes(evidence);
  return {
    ...members,
    predicateType: readStatement(bytes).predicateType,
    digest: { sha256: statementContentRoot(bytes) },
  };
}

/** The root that an entry of `evidenceRefs` names, in lower case, if it names one. */
export function getCitedRoot(reference: unknown): string | undefined {
  const root = (reference as Partial<EvidenceRef> | null | undefined)?.digest?.sha256;
  return typeof root === "string" && HEX_ROOT.test(root) ? root.toLowerCase() : undefined;
}

/** Whether a reference names this evidence's root and, if it gives one, its predicate type. */
export function matchesEvidenceRef(reference: EvidenceRef, evidence: Evidence): boolean {
  const bytes = getEvidenceBytes(evidence);
  if (getCitedRoot(reference) !== statementContentRoot(bytes)) return false;
  return reference.predicateType === undefined || reference.predicateType === readStatement(bytes).predicateType;
}

/** Whether an anchor's `canonicalRoot`, in hex or base64, is this evidence's root. */
export function matchesAnchor(anchor: { canonicalRoot: string }, evidence: Evidence): boolean {
  const text = anchor?.canonicalRoot;
  const hex = HEX_ROOT.test(text) ? text.toLowerCase() : bytesToHex(tryDecodeBase64(text) ?? new Uint8Array());
  return hex === statementContentRoot(getEvidenceBytes(evidence));
}
