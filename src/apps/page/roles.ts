// The roles that a file can have in an audit. docs/page.md gives the command's flag for each.

export const ROLE_LABELS = {
  archive: "Records and content",
  records: "Records",
  content: "Content, found by its name",
  input: "The prompt (input)",
  output: "The answer (output)",
  subject: "A Statement's subject",
  key: "Public key",
  secret: "Secret: a salt or its key",
  head: "Heads or a published checkpoint",
  since: "Heads of an earlier audit",
  tsa: "Time-stamping root",
  profile: "Profile to assume",
  other: "Something else",
};
export type Role = keyof typeof ROLE_LABELS;

/** A role. Among several receipts, a side is followed by a space and the receipt's id. */
export type RoleValue = string;

/** The roles of a file that needs no treatment apart from the directory or container around it. */
export const PASSIVE_ROLES: (RoleValue | undefined)[] = ["archive", "records", "content", "other"];

export const isSide = (role: Role | undefined): role is "input" | "output" => role === "input" || role === "output";

export function getRoleLabel(value: RoleValue): string {
  return value.replace(/^(\w+)( ?)/, (_, role: Role, space) => ROLE_LABELS[role] + (space && " of "));
}
