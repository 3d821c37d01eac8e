// A proof: one receipt, with the evidence that a log includes it. docs/transparency-log.md specifies the format.
import type { Receipt } from "../receipt/format.ts";

export const PROOF_FORMAT = "receipt-hash-proof";
export const PROOF_VERSION = 1;

export interface Proof {
  format: typeof PROOF_FORMAT;
  version: typeof PROOF_VERSION;
  receipt: Receipt;
  /** The text of a C2SP tlog-proof. */
  tlogProof: string;
  /** The RFC 3161 response for the proof's checkpoint. This and the following members are in base64. */
  timestampResponse?: string;
  input?: string;
  output?: string;
  /** The key from which this receipt's salts are derived. */
  saltKey?: string;
}
