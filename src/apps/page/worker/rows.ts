// Describes the entries for the page's list of files.
import { formatCount } from "../../../core/display.ts";
import type { FileRow } from "../messages.ts";
import { isSide, PASSIVE_ROLES, ROLE_LABELS, type Role } from "../roles.ts";
import { getClaimValue, type RoleAssignment } from "./assign-roles.ts";
import type { Entry } from "./entries.ts";
import { getTrustLabel } from "./settings.ts";

const DIRECTORY_ROLES: Role[] = ["archive", "records", "content"];

function describeEntry({ directory, size, parent, claims, decidedBy }: Entry): string {
  const parts = [
    directory && `folder of ${formatCount(directory.size, "file")} (a browser omits links)`,
    formatCount(size, "byte"),
    parent && `came inside ${parent.name}`,
    claims.length > 0 && decidedBy !== "user" && `recognised by its ${decidedBy}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

export function listRows(assignment: RoleAssignment): FileRow[] {
  const { entries, records, isSmall } = assignment;
  const selectableClaims = isSmall ? records.flatMap(({ claims }) => claims) : [];
  const isListed = ({ parent, role, decidedBy }: Entry): boolean =>
    !parent || decidedBy === "user" || !PASSIVE_ROLES.includes(role);

  return entries.filter(isListed).map((entry) => {
    const { name, parent, directory, container, role, claims, details, problem } = entry;
    const claimValues = [...new Set([...claims, ...selectableClaims].map((claim) => getClaimValue(claim, assignment)))];
    const fileRoles = (Object.keys(ROLE_LABELS) as Role[]).flatMap((candidate) => {
      if (isSide(candidate)) return claimValues.filter((value) => value.startsWith(candidate));
      return candidate !== "archive" || container ? candidate : [];
    });
    return {
      name,
      isInsideItem: parent !== undefined,
      description: describeEntry(entry),
      role: isSide(role) ? claimValues[0] : role,
      allowedRoles: directory ? DIRECTORY_ROLES : fileRoles,
      details,
      problem: directory?.size === 0 ? "This folder has no files in it." : problem,
      trustLabel: problem && !entry.isTrusted ? undefined : getTrustLabel(entry),
    };
  });
}
