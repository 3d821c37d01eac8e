// The next steps after a verdict, each with a button. They are derived from codes and remedies, never from messages.
import type { Tally } from "../../../audit/report/tally.ts";
import type { ArchiveSummary } from "../../../audit/summary.ts";
import type { Advice, FormOptions, Offer } from "../messages.ts";
import type { Role } from "../roles.ts";
import type { RoleAssignment } from "./assign-roles.ts";
import { MAX_SECRET_BYTES } from "./detect-format.ts";
import { ASSUMABLE_PRESETS } from "./digest-matcher.ts";
import type { Entry } from "./entries.ts";
import { getTrustLabel, isInUse } from "./settings.ts";

const MAX_OFFER_COUNT = 3;

export function listResultAdvice(
  { entries, records, isSmall }: RoleAssignment,
  options: FormOptions,
  tally: Tally,
  summary: ArchiveSummary,
): Advice[] {
  const advice: Advice[] = [];
  const addAdvice = (text: string, ...offers: Offer[]): unknown =>
    advice.push({ text, offers: offers.slice(0, MAX_OFFER_COUNT) });
  const causes = tally.listCauses(summary);
  const examples = causes.flatMap((cause) => cause.examples);
  const hasCode = (...codes: string[]): boolean => causes.some(({ code }) => codes.includes(code));
  const findRemedy = (option: string) => examples.find(({ remedy }) => remedy?.option === option)?.remedy;
  const listUnticked = (role: Role): Entry[] =>
    entries.filter((entry) => entry.role === role && !isInUse(entry) && !entry.problem);

  /** The offers only move the focus: the user has to look at the fingerprint before ticking it. */
  function pointAtCheckboxes(unticked: Entry[], condition: string): void {
    const names = unticked.slice(0, MAX_OFFER_COUNT).map(({ name }) => name);
    if (names.length === 0) return;
    addAdvice(
      `${names.join(", ")} ${names.length > 1 ? "are" : "is"} listed, but not used yet. ${condition}, tick “${getTrustLabel(unticked[0])}”.`,
      ...names.map((name) => ({ label: `Go to ${name}`, focusedRow: name })),
    );
  }

  const untickedKeys = listUnticked("key");
  if (hasCode("no-trusted-key", "untrusted-signer", "signature-invalid", "checkpoint-invalid")) {
    const signing = untickedKeys.filter(({ guess }) =>
      guess.keys?.some(({ fingerprint }) => examples.some(({ signer }) => signer === fingerprint)),
    );
    const condition = "Compare the fingerprint with one that you got from the issuer by another route. If they agree";
    pointAtCheckboxes(signing.length > 0 ? signing : untickedKeys, condition);
  }
  if (hasCode("no-trusted-key") && untickedKeys.length === 0)
    addAdvice(
      "No key is trusted yet. Add the issuer's public key, which you should get by another route than the records.",
    );
  pointAtCheckboxes(listUnticked("since"), "If your own earlier audit saved it");
  pointAtCheckboxes(listUnticked("head"), "If it agrees with what the issuer published");
  pointAtCheckboxes(listUnticked("tsa"), "If the fingerprint is that of an authority that you rely on");

  if (listUnticked("since").length + summary.about.since.length === 0) {
    const offer = { label: "Check as a sample", options: { chain: false } };
    const hasOneRecordPerFile = isSmall && new Set(records.map(({ source }) => source)).size === records.length;
    if (hasCode("chain-gap") && hasOneRecordPerFile)
      addAdvice(
        "Is this only a sample? Receipts between these ones are not here, which fails a complete archive.",
        offer,
      );
    else if (hasCode("starts-mid-chain"))
      addAdvice(
        "A chain's start is missing. Add the heads file of the last audit, unless this is only a sample.",
        offer,
      );
  }

  if (hasCode("salt-missing", "salt-wrong", "salt-invalid")) {
    const offers = entries
      .filter(
        (entry) =>
          entry.size <= MAX_SECRET_BYTES && entry.guess.isAmbiguous && (entry.role === "other" || !isInUse(entry)),
      )
      .map(({ name }): Offer => ({ label: `Use ${name} as the secret`, roles: [[name, "secret"]] }));
    addAdvice("The content is salted. Add the issuer's secret for it, as raw bytes, hex or base64.", ...offers);
  }

  const signedMessage = findRemedy("signedMessage")?.value;
  if (typeof signedMessage === "string")
    addAdvice("The issuer signed another form of the receipt's hash.", {
      label: `Accept the ${signedMessage} form`,
      options: { signedMessage },
    });
  if (findRemedy("roundIntegers") || (hasCode("unsafe-integer") && !options.roundIntegers))
    addAdvice("Some integers are too large to hold exactly. Once rounded, their last digits are not checked.", {
      label: "Round large integers",
      options: { roundIntegers: true },
    });
  if (findRemedy("plainDsse"))
    addAdvice("A Statement is not in canonical form, which its type may not require.", {
      label: "Accept plain DSSE",
      options: { plainDsse: true },
    });
  if (findRemedy("assumeProfile"))
    addAdvice(
      "A receipt does not say how its content was hashed.",
      ...ASSUMABLE_PRESETS.map((assumeProfile) => ({ label: `Assume ${assumeProfile}`, options: { assumeProfile } })),
    );

  // A glob is matched against a file's key, so it cannot name the item around that file.
  const unreadNames = examples.map(({ remedy, records }) => remedy?.option === "exclude" && records[0]?.source);
  const exclusionOffers = entries
    .filter(({ name }) => unreadNames.includes(name))
    .map(({ key }) => ({
      label: `Leave out ${key}`,
      options: { exclude: `${options.exclude}\n${key.replace(/[^\w\s./-]/g, "\\$&")}`.trim() },
    }));
  if (exclusionOffers.length > 0) addAdvice("A file was not read. Is it part of the evidence?", ...exclusionOffers);

  const unsearched = entries.filter(
    ({ parent, role, children }) => !parent && role === "records" && children.length > 0,
  );
  if (!isSmall && summary.unchecked.includes("subjects") && summary.skippedFiles > 0 && unsearched.length > 0)
    addAdvice("Other files came with the Statements.", {
      label: "Look for subjects among them",
      roles: unsearched.map(({ name }) => [name, "archive"]),
    });
  return advice;
}
