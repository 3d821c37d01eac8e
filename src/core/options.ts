import { createInvalidArgumentError, formatChoices, quoteText } from "./errors.ts";

/** Throws for an unknown property, since a misspelt option would silently skip a check or a salt. */
export function checkPropertyNames(value: unknown, allowedNames: readonly string[], label: string): void {
  if (typeof value !== "object" || value === null) throw createInvalidArgumentError(`${label} must be an object`);
  for (const name in value) {
    if (!allowedNames.includes(name))
      throw createInvalidArgumentError(`${label} cannot have ${quoteText(name)}; use ${formatChoices(allowedNames)}`);
  }
}
