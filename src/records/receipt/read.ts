// Reads a receipt out of canonical text. Only the members that verification reads are parsed, so a new check must add
// its member here and to ReceiptProjection.

import type { Digest } from "../../core/digest.ts";
import { catchValidationError } from "../../core/errors.ts";
import { getCanonicalSteps } from "../../hash/canonical.ts";
import { createSha256, shouldUseWasm } from "../../hash/engine/dispatch.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { BatchProjector } from "../../hash/engine/wasm/batch-projector.ts";
import {
  type CanonicalText,
  type Projection,
  selectBase64,
  selectCached,
  selectParsed,
} from "../../hash/json/query.ts";
import { parseProfile } from "../../hash/profile/schema.ts";
import type { RecordReadOptions } from "../read.ts";
import { RECEIPT_DIALECT } from "./format.ts";
import type { ParsedReceipt } from "./verify.ts";

/** An invalid profile is returned unchanged, so that its check can report the error. */
const tryParseProfile = (value: unknown): unknown => catchValidationError(() => parseProfile(value)) ?? value;

export const RECEIPT_MEMBERS = /* @__PURE__ */ (() => ({
  agent: { id: selectCached() },
  decision: {
    erased_receipt: selectParsed(),
    input_hash: selectParsed(),
    input_profile: selectCached(tryParseProfile),
    output_hash: selectParsed(),
    output_profile: selectCached(tryParseProfile),
    started_call: selectParsed(),
  },
  id: selectParsed(),
  previous_hash: selectParsed(),
  receipt_hash: selectParsed(),
  sequence: selectParsed(),
  signature: { algorithm: selectCached(), public_key: selectCached(), value: selectBase64() },
  timestamp: selectParsed(),
}))();

/** It skips the option checks of `hash`. */
function hashBytes(bytes: Uint8Array, engine: Engine): Digest {
  const sha256 = createSha256(engine);
  sha256.write(bytes, true);
  return `sha256:${sha256.hex}`;
}

/** Returns undefined if the projected object is not a receipt. Otherwise `text` is consumed. */
export function createParsedReceipt(
  members: Projection<typeof RECEIPT_MEMBERS> | undefined,
  text: CanonicalText,
  engine: Engine,
): ParsedReceipt | undefined {
  if (members?.receipt_hash === undefined || !members.signature || !members.decision) return undefined;
  // They sort as decision, receipt_hash, signature, so neither omitted member is the object's first.
  const body = text.omitMembers(RECEIPT_MEMBERS, "receipt_hash", "signature");
  return { members, actualHash: hashBytes(body, engine) };
}

let projector: BatchProjector<typeof RECEIPT_MEMBERS> | undefined;

/** Reads texts for as long as they are short receipts. On the `js` engine it reads none. */
export function readReceiptBatch(
  getNextText: () => Uint8Array | undefined,
  options: RecordReadOptions,
): ParsedReceipt[] {
  if (!shouldUseWasm(options.engine)) return [];
  projector ??= new BatchProjector(RECEIPT_MEMBERS, ["receipt_hash", "signature"]);
  const { columns } = projector;
  const { agent, decision, signature } = columns;
  const receipts: ParsedReceipt[] = [];
  for (const row of projector.project(getNextText, getCanonicalSteps(RECEIPT_DIALECT, options))) {
    const members: Record<keyof typeof RECEIPT_MEMBERS, unknown> = {
      agent: { id: row[agent.id] },
      decision: {
        erased_receipt: row[decision.erased_receipt],
        input_hash: row[decision.input_hash],
        input_profile: row[decision.input_profile],
        output_hash: row[decision.output_hash],
        output_profile: row[decision.output_profile],
        started_call: row[decision.started_call],
      } satisfies Record<keyof typeof RECEIPT_MEMBERS.decision, unknown>,
      id: row[columns.id],
      previous_hash: row[columns.previous_hash],
      receipt_hash: row[columns.receipt_hash],
      sequence: row[columns.sequence],
      signature: {
        algorithm: row[signature.algorithm],
        public_key: row[signature.public_key],
        value: row[signature.value],
      },
      timestamp: row[columns.timestamp],
    };
    receipts.push({ members, actualHash: hashBytes(row[row.length - 1] as Uint8Array, options.engine) });
  }
  return receipts;
}
