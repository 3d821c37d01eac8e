// What the user must answer before a verdict, and roles that the user probably chose by mistake.
import type { Advice, Offer } from "../messages.ts";
import { getRoleLabel, isSide, ROLE_LABELS, type Role, type RoleValue } from "../roles.ts";
import { getClaimValue, type RoleAssignment } from "./assign-roles.ts";
import type { Entry } from "./entries.ts";

const MAX_QUESTION_COUNT = 5;
const MAX_OFFER_COUNT = 6;
/** For the roles that a file's format shows beyond doubt. */
const FORMAT_DESCRIPTIONS: Partial<Record<Role, string>> = {
  records: "holds records",
  archive: "holds records or content",
  key: "looks like a key",
  since: "is a heads file",
  profile: "is a hashing profile",
};
/** One format fits every role of a group. */
const COMPATIBLE_ROLES: Role[][] = [
  ["archive", "records", "content"],
  ["since", "head"],
  ["key", "tsa"],
];

const createRoleOffer = (name: string, value: RoleValue, label = getRoleLabel(value)): Offer => ({
  label,
  roles: [[name, value]],
});

function askAboutSurroundingText({ name, guess }: Entry): Advice {
  const replacement = { name, data: new File([guess.embeddedRecord as string], name) };
  return {
    text: `${name} has other text around its record, such as a greeting. Remove the other text to check the record.`,
    offers: [{ label: "Remove the other text", replacement }, createRoleOffer(name, "records", "Check it as it is")],
  };
}

function askAboutRole({ name, guess }: Entry, assignment: RoleAssignment): Advice {
  const { openClaims, records } = assignment;
  const claims = openClaims.length > 0 ? openClaims : records.flatMap((record) => record.claims);
  const values = [...new Set(claims.map((claim) => getClaimValue(claim, assignment)))].slice(0, MAX_OFFER_COUNT);
  if (guess.role !== "other" && guess.role !== "content") values.push(guess.role);
  return {
    text: `What is ${name}? It matches no digest in the records, so it is either changed, or not part of the evidence.`,
    offers: [...values, "other"].map((value) => createRoleOffer(name, value)),
  };
}

export function listQuestions(assignment: RoleAssignment): Advice[] {
  const { entries } = assignment;
  const surrounded = entries.filter(
    ({ guess, parent, role, decidedBy }) =>
      guess.embeddedRecord && !parent && decidedBy !== "user" && (role ?? "records") === "records",
  );
  if (surrounded.length > 0) return surrounded.slice(0, MAX_QUESTION_COUNT).map(askAboutSurroundingText);
  const undecided = entries.filter(({ role, parent }) => !role && (!parent || parent.role));
  const questions = undecided.slice(0, MAX_QUESTION_COUNT).map((entry) => askAboutRole(entry, assignment));
  if (undecided.length > 1) {
    const roles = undecided.map(({ name }): [string, Role] => [name, "other"]);
    questions.push({
      text: `${undecided.length} files need an answer. You can also choose each one's role in the list.`,
      offers: [{ label: "None of them is evidence", roles }],
    });
  }
  return questions;
}

function adviseOnSides(assignment: RoleAssignment): Advice[] {
  const misassigned = assignment.entries.filter(
    ({ role, claims, matches }) =>
      isSide(role) && matches.length > 0 && !claims.some((claim) => matches.includes(claim)),
  );
  if (misassigned.length === 0) return [];
  const roles = misassigned.map(({ name, matches }): [string, RoleValue] => [
    name,
    getClaimValue(matches[0], assignment),
  ]);
  const sentences = misassigned.map(
    ({ name, role }, index) => `${name} is taken for the ${role}, but matches “${getRoleLabel(roles[index][1])}”.`,
  );
  const isSwap = new Set(misassigned.map(({ role }) => role)).size > 1;
  const text = [isSwap ? "The input and the output are swapped." : [], sentences].flat().join(" ");
  return [{ text, offers: [{ label: isSwap ? "Swap them" : "Use the matching role", roles }] }];
}

export function listRoleAdvice(assignment: RoleAssignment): Advice[] {
  const formatAdvice = assignment.entries.flatMap(({ name, role = "other", decidedBy, guess, matches }): Advice[] => {
    if (decidedBy !== "user" || role === guess.role || role === "other" || matches.length > 0) return [];
    if (COMPATIBLE_ROLES.some((roles) => roles.includes(role) && roles.includes(guess.role))) return [];
    const formatDescription = guess.isAmbiguous ? undefined : FORMAT_DESCRIPTIONS[guess.role];
    const description = formatDescription ?? (role === "records" && "shows no sign of a receipt or an envelope");
    if (!description) return [];
    const text = `${name} ${description}, but is taken for “${ROLE_LABELS[role]}”.`;
    return [{ text, offers: [createRoleOffer(name, "", "Let the page decide")] }];
  });
  return [...formatAdvice, ...adviseOnSides(assignment)];
}
