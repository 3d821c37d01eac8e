// The order in which explanations are tried: the likeliest first.
import {
  CANONICAL_JSON,
  CHECK_UTF8,
  DECODE_BASE64,
  FORM_MASK,
  NFC,
  NFD,
  NFKC,
  NFKD,
  ROUND_INTEGERS,
  STRIP_CR,
} from "../../core/abi.ts";
import { getProfileSteps } from "../config.ts";
import { DIALECT_STEPS } from "../json/dialects.ts";
import { createProfile } from "../profile/presets.ts";
import { type HashingProfile, PROFILE_CHOICES } from "../profile/schema.ts";
import { generateFileVariants } from "./file-variants.ts";
import { generateJsonVariants } from "./json-variants.ts";
import type { MemoizedContent } from "./memoized-content.ts";
import type { Transformation } from "./variant.ts";

interface Attempt {
  /** Undefined if the content is refused. */
  hex: string | undefined;
  /** Its salt fields are ignored: the configuration's salt is used throughout. */
  profile: HashingProfile;
  transformations: Transformation[];
}

const DIALECTS = ["rfc-8785-jcs", "signatrust-deterministic-json-v1"] as const;

const profilesBySteps = /* @__PURE__ */ new Map<number, HashingProfile>();

/** One profile for each distinct set of steps that satisfies `predicate`, with the presets and the plainest first. */
function listProfiles(predicate: (steps: number) => boolean): HashingProfile[] {
  if (profilesBySteps.size === 0) {
    profilesBySteps.set(0, createProfile("binary"));
    for (const encoding of ["utf-8", "binary", "base64"] as const) {
      for (const normalization of PROFILE_CHOICES.normalization) {
        for (const dialect of ["none", ...DIALECTS] as const) {
          const base = dialect !== "none" ? "json" : encoding === "utf-8" ? "text" : "binary";
          const profile = createProfile(base, { encoding, normalization, canonicalization_profile: dialect });
          if (!profilesBySteps.has(getProfileSteps(profile))) profilesBySteps.set(getProfileSteps(profile), profile);
        }
      }
    }
  }
  return [...profilesBySteps.values()].filter((profile) => predicate(getProfileSteps(profile)));
}

const readsJsonText = (steps: number): boolean => (steps & (CANONICAL_JSON | DECODE_BASE64)) === CANONICAL_JSON;

function* tryProfiles(
  content: MemoizedContent,
  profiles: HashingProfile[],
  rounding: number,
  ...transformations: Transformation[]
): Generator<Attempt> {
  for (const profile of profiles)
    yield { hex: content.getDigest(getProfileSteps(profile) | rounding), profile, transformations };
}

/** The fewest steps that give the same digests after a file transformation, or undefined if those cannot help. */
function reduceFileVariantSteps(content: MemoizedContent, steps: number, rounding: number): number | undefined {
  if (steps & DECODE_BASE64) return steps | rounding;
  // These transformations add or remove whole characters that no form changes, and that JSON treats as whitespace.
  if (steps & CHECK_UTF8 && !content.isText()) return undefined;
  if (steps & CANONICAL_JSON) return content.getCanonical() ? undefined : steps | rounding;
  return steps & FORM_MASK && content.isChangedBy(steps & FORM_MASK) ? steps : steps & ~(FORM_MASK | CHECK_UTF8);
}

function* tryNormalizedJsonText(content: MemoizedContent, rounding: number): Generator<Attempt> {
  const profiles = listProfiles((steps) => readsJsonText(steps) && !(steps & (FORM_MASK | STRIP_CR)));
  for (const [name, form] of Object.entries({ NFC, NFKC, NFD, NFKD })) {
    const code = "json-text-normalized";
    const description = `with ${name} applied to the JSON text instead of its strings`;
    const normalized = content.isChangedBy(form) && content.transform(form | CHECK_UTF8);
    if (normalized) yield* tryProfiles(normalized, profiles, rounding, { code, description });
    if (!content.getCanonical()?.isChangedBy(form)) continue;
    for (const dialect of DIALECTS) {
      yield {
        hex: content.transform(DIALECT_STEPS[dialect] | CHECK_UTF8)?.getDigest(form | CHECK_UTF8),
        profile: createProfile("binary"),
        transformations: [{ code, description: `canonicalised as ${dialect}, and then ${description}` }],
      };
    }
  }
}

/** `rounding` is ROUND_INTEGERS or 0. Each attempt takes at most a few passes over the content. */
export function* generateAttempts(
  content: MemoizedContent,
  expected: HashingProfile[],
  rounding: number,
): Generator<Attempt> {
  const triedSteps = new Set<number>();
  function* tryFileVariants(profiles: HashingProfile[]): Generator<Attempt> {
    for (const profile of profiles) {
      const steps = reduceFileVariantSteps(content, getProfileSteps(profile), rounding);
      if (steps === undefined || triedSteps.has(steps)) continue;
      triedSteps.add(steps);
      for (const { transformations, writeTo } of generateFileVariants(content.bytes))
        yield { hex: content.computeDigest(steps, writeTo), profile, transformations };
    }
  }

  // If the profile is known, a changed line end is likelier than another profile.
  yield* tryProfiles(content, expected, rounding);
  yield* tryFileVariants(expected);
  yield* tryProfiles(
    content,
    listProfiles(() => true),
    rounding,
  );
  yield* tryFileVariants(listProfiles((steps) => steps === 0 || steps === (NFC | CHECK_UTF8)));
  if (!content.getCanonical()) return;
  const rounded = { code: "integers-rounded", description: "with its large integers rounded (roundIntegers)" };
  yield* tryProfiles(content, listProfiles(readsJsonText), ROUND_INTEGERS, rounded);
  yield* tryNormalizedJsonText(content, rounding);
  for (const { transformations, writeTo } of generateJsonVariants(content))
    yield { hex: content.computeDigest(0, writeTo), profile: createProfile("binary"), transformations };
}
