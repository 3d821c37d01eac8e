// States what a run audited, and under which rules.
import { VERSION } from "../core/version.ts";
import { resolveRules } from "../records/options.ts";
import { formatHeads } from "./chains/heads-file.ts";
import { deserializeTrustedKeys, listCertificateFingerprints } from "./policy.ts";
import type { AuditSettings } from "./settings.ts";
import type { AuditMetadata } from "./summary.ts";

/** `inputs.options` are further options to state. */
export function describeAudit(
  { policy, secrets, exclude, heads, since, followsChains }: AuditSettings,
  inputs: Pick<AuditMetadata, "sources" | "content" | "subjects" | "options">,
): AuditMetadata {
  const defaults: AuditMetadata["options"] = { ...resolveRules({}), chain: true, salt: 0, key: 0 };
  const options = {
    ...policy.rules,
    tsaRootCertificates: listCertificateFingerprints(policy.rules),
    // They are stated as heads.
    checkpoints: undefined,
    recordAt: policy.recordAt,
    chain: followsChains,
    exclude: exclude.length > 0 ? exclude : undefined,
    salt: secrets.salt.length,
    key: secrets.key.length,
    ...inputs.options,
  };
  return {
    version: VERSION,
    sources: inputs.sources,
    keys: deserializeTrustedKeys(policy).map(({ key: { fingerprint, algorithm }, terms }) => ({
      fingerprint,
      algorithm,
      ...terms,
    })),
    content: inputs.content,
    subjects: inputs.subjects,
    heads: formatHeads(heads).sort(),
    since: formatHeads(since),
    options: Object.fromEntries(Object.entries(options).filter(([name, value]) => value !== defaults[name])),
  };
}
