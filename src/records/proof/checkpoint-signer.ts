import { quoteText } from "../../core/errors.ts";
import { type Check, createFailedCheck, createIncompleteCheck, PASSED } from "../../core/verdict.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import type { KeyRing } from "../../keys/trust/trust.ts";
import { type Checkpoint, verifyCheckpointSignature } from "../../log/checkpoint.ts";

/**
 * Checks that a trusted, unrevoked key of `issuer` signed `checkpoint`; null accepts any issuer. Key periods do not apply,
 * since a checkpoint has no date.
 */
export async function checkCheckpointSigner(
  checkpoint: Checkpoint,
  { entries }: KeyRing,
  issuer: string | undefined | null,
  engine: Engine | undefined,
): Promise<Check> {
  if (entries.length === 0)
    return createIncompleteCheck(
      "no-trusted-key",
      "no trusted key was given, so nothing shows who signed the checkpoint",
    );
  let [isSigned, problem] = [false, "no trusted key signed the checkpoint"];
  // A copy, since verifying a Statement reorders `entries`.
  for (const { key, issuer: keyIssuer, isRevoked } of [...entries]) {
    const signature = await verifyCheckpointSignature(checkpoint, key, engine);
    if (signature === "absent") continue;
    if (signature === "invalid")
      return createFailedCheck("checkpoint-invalid", `the checkpoint's signature by ${key.fingerprint} is not valid`);
    if (isRevoked) problem = `the key that signed the checkpoint, ${key.fingerprint}, is revoked`;
    else if (issuer === null || keyIssuer === issuer) isSigned = true;
    else {
      const owner = issuer === undefined ? "the receipts' issuer" : `the receipts' issuer, ${quoteText(issuer)}`;
      problem = `the key that signed the checkpoint, ${key.fingerprint}, is not a key of ${owner}`;
    }
  }
  return isSigned ? PASSED : createFailedCheck("checkpoint-invalid", problem);
}
