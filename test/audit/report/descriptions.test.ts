import { expect, test } from "vitest";
import { describeCause } from "../../../src/audit/report/descriptions.ts";

// The compiler checks the codes of checks and findings, but cannot tell which error codes a check can have.
test.each(
  `invalid-profile invalid-utf8 lone-surrogate invalid-base64 too-many-non-starters invalid-json duplicate-key
  number-overflow unsafe-integer too-deep too-large unsupported-value salt-missing salt-wrong salt-invalid salt-unexpected
  invalid-key invalid-receipt invalid-statement invalid-envelope invalid-proof unknown-algorithm unreadable`.split(
    /\s+/,
  ),
)("the error code %s has a description", (code) => {
  expect(describeCause(code)).toMatch(/^[A-Z]\w* /);
});
