import { formatChoices, quoteText, ReceiptHashError } from "../../core/errors.ts";
import { type HashingProfile, parseProfile } from "./schema.ts";

const PRESET_FIELDS = {
  binary: ["application/octet-stream", "binary", "none", "none"],
  text: ["text/plain; charset=utf-8", "utf-8", "NFC", "none"],
  json: ["application/json", "utf-8", "none", "rfc-8785-jcs"],
};

export type Preset = keyof typeof PRESET_FIELDS;
export type ProfileLike = HashingProfile | Preset;

const presets = /* @__PURE__ */ new Map<string, HashingProfile>();

export function isPreset(name: string): name is Preset {
  return Object.hasOwn(PRESET_FIELDS, name);
}

function createPreset(name: string): HashingProfile {
  if (!isPreset(name)) {
    const reason = `${quoteText(name)} is not a preset; use ${formatChoices(Object.keys(PRESET_FIELDS))}, or a profile object`;
    throw new ReceiptHashError("invalid-profile", reason);
  }
  const [content_type, encoding, normalization, canonicalization_profile] = PRESET_FIELDS[name];
  const profile = parseProfile({
    hash_algorithm: "sha256",
    content_type,
    encoding,
    normalization,
    canonicalization_profile,
    salt_mode: "none",
    salt_reference: null,
    hash_profile_version: "signatrust-hash-profile-v1",
  });
  presets.set(name, profile);
  return profile;
}

/** The full profile for a preset or a profile, with any fields changed. */
export function createProfile(base: ProfileLike, changes?: Partial<HashingProfile>): HashingProfile {
  const profile = typeof base === "string" ? (presets.get(base) ?? createPreset(base)) : parseProfile(base);
  return changes ? parseProfile({ ...profile, ...changes }) : profile;
}
