// `requiredChecks` for a single record. An audit applies them to the whole run, in its summary.
import { createIncompleteCheck, type Verification } from "../core/verdict.ts";
import type { VerificationRules } from "./options.ts";
import { describeLateDate } from "./proof/trusted-time.ts";
import type { ProofDetails } from "./proof/verify.ts";
import type { ReceiptLink } from "./receipt/verify.ts";

export function isContentUnchecked({ input, output, subject }: Verification["checks"]): boolean {
  return input?.code === "no-content" || output?.code === "no-content" || subject?.code === "no-content";
}

/** Adds an incomplete check named `required` if one of `rules.requiredChecks` did not run, or a given checkpoint is unused. */
export function applyRequiredChecks(
  result: Verification & ProofDetails & { kind: string; link?: ReceiptLink | undefined },
  { requiredChecks = [], checkpoints }: VerificationRules,
): void {
  const { checks, link, inclusion, trustedTimestamp } = result;
  const shortfalls = {
    content: isContentUnchecked(checks) && "the content was not given",
    heads:
      result.kind === "receipt" && !inclusion?.isPublished && "no given checkpoint is shown to include the receipt",
    time: trustedTimestamp
      ? link && describeLateDate(link.time, trustedTimestamp)
      : "no trusted timestamp covers the record",
  };
  const messages = requiredChecks.flatMap((name) =>
    shortfalls[name] ? `"${name}" is a required check, but ${shortfalls[name]}` : [],
  );
  if (checkpoints && !inclusion) messages.push("heads were given, but only a proof can be compared with a checkpoint");
  if (messages.length === 0) return;
  checks.required = createIncompleteCheck("required-check-skipped", messages.join("; "));
  if (result.verdict === "verified") result.verdict = "incomplete";
}
