// What a receipt says about itself, for the report on a run of one record.
import { formatForDisplay } from "../core/display.ts";
import type { Content } from "../core/stage.ts";
import { parseFullReceipt } from "../records/read.ts";

export interface ReceiptClaims {
  agentName?: string | undefined;
  model?: string | undefined;
  decision?: string | undefined;
}

/** The dotted path of a member, and its value as text. */
export type SignedField = [path: string, value: string];

export interface ReceiptDescription extends ReceiptClaims {
  isOutputTruncated: boolean;
  signedFields: SignedField[];
}

const MAX_FIELD_COUNT = 300;

function listSignedFields(receipt: object): SignedField[] {
  const fields: SignedField[] = [];
  const addMembers = (container: object, prefix: string): void => {
    for (const name of Array.isArray(container) ? container.keys() : Object.keys(container)) {
      if (fields.length > MAX_FIELD_COUNT) return;
      if (prefix === "" && (name === "receipt_hash" || name === "signature")) continue;
      const [path, value, fieldCount] = [`${prefix}${name}`, Reflect.get(container, name), fields.length];
      if (typeof value === "object" && value !== null) addMembers(value, `${path}.`);
      if (fields.length > fieldCount) continue;
      fields.push([
        formatForDisplay(path),
        formatForDisplay(typeof value === "string" && value ? value : JSON.stringify(value)),
      ]);
    }
  };
  addMembers(receipt, "");
  if (fields.length > MAX_FIELD_COUNT) fields[MAX_FIELD_COUNT] = ["…", "The rest is only in the receipt's file."];
  return fields;
}

export function describeReceipt(text: Content): ReceiptDescription {
  const receipt = Object(parseFullReceipt(text));
  const { agent, model, decision } = receipt;
  const joinStrings = (...values: unknown[]): string | undefined =>
    values.filter((value) => typeof value === "string").join(" ") || undefined;
  // Metadata comes last, since it may fill the list.
  const { metadata, ...otherMembers } = receipt;
  return {
    agentName: joinStrings(agent?.name),
    model: joinStrings(model?.provider, model?.name, model?.version),
    decision: joinStrings(decision.type),
    isOutputTruncated: decision.output_truncated === true,
    signedFields: listSignedFields(metadata === undefined ? otherMembers : { ...otherMembers, metadata }),
  };
}
