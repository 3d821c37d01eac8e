// Explains a changed receipt by the common accidental modifications. A hint never changes a verdict.
import { catchValidationError, quoteText } from "../../core/errors.ts";
import { parseTimestamp } from "../../core/time.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { hashValue } from "../../hash/hash.ts";
import { isObject } from "../../hash/json/values.ts";
import { BODY_MEMBERS, hashReceiptBody } from "./format.ts";

type ReceiptMembers = Record<string, unknown>;
/** A possible original body, and the changes that would turn it into the actual one. */
type Candidate = [body: ReceiptMembers, changes: string[]];

const MAX_SINGLE_REMOVALS = 6;

function removeMembers(body: ReceiptMembers, names: string[]): Candidate {
  const remaining = Object.entries(body).filter(([name]) => !names.includes(name));
  const changes = `it has gained the member${names.length > 1 ? "s" : ""} ${names.map(quoteText).join(", ")}`;
  return [Object.fromEntries(remaining), [changes]];
}

function* listMemberCandidates(body: ReceiptMembers): Generator<Candidate> {
  yield [body, []];
  const extra = Object.keys(body).filter((name) => !BODY_MEMBERS.includes(name));
  for (const name of extra.slice(0, MAX_SINGLE_REMOVALS)) yield removeMembers(body, [name]);
  const underscored = extra.filter((name) => name.startsWith("_"));
  if (underscored.length > 1 && underscored.length < extra.length) yield removeMembers(body, underscored);
  if (extra.length > 1) yield removeMembers(body, extra);
  for (const [name, empty] of Object.entries({ previous_hash: null, metadata: {} })) {
    if (body[name] === undefined) yield [{ ...body, [name]: empty }, [`it has lost its empty member "${name}"`]];
  }
}

function* listTimestampCandidates([body, changes]: Candidate): Generator<Candidate> {
  yield [body, changes];
  // MongoDB exports a date as an object.
  const time = parseTimestamp(isObject(body.timestamp) ? body.timestamp.$date : body.timestamp);
  if (Number.isNaN(time)) return;
  const milliseconds = new Date(time).toISOString().slice(0, -1);
  const finerDigits = /\.\d{3}(\d*)/.exec(String(body.timestamp))?.[1] ?? "";
  for (const localTime of [milliseconds, milliseconds.slice(0, -4), milliseconds + finerDigits.padEnd(3, "0")]) {
    for (const timestamp of [`${localTime}Z`, `${localTime}+00:00`]) {
      if (timestamp !== body.timestamp)
        yield [{ ...body, timestamp }, [...changes, `its timestamp was respelled, as databases do, from ${timestamp}`]];
    }
  }
}

/** Why a receipt no longer has its `receipt_hash`, if the cause is a known one. */
export function explainChangedReceipt(
  { receipt_hash: claimed, signature: _signature, ...body }: ReceiptMembers,
  engine: Engine | undefined,
): string | undefined {
  if (catchValidationError(() => hashValue(body, "json", { engine })) === claimed)
    return "its issuer hashed it with the keys in UTF-16 order, as RFC 8785 sorts them, and not in code point order";
  for (const withMembers of listMemberCandidates(body)) {
    for (const [candidate, changes] of listTimestampCandidates(withMembers)) {
      if (changes.length > 0 && hashReceiptBody(candidate, engine) === claimed)
        return `since it was sealed, ${changes.join(", and ")}`;
    }
  }
  return undefined;
}
