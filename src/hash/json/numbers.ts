// Number formatting for each dialect.
import { NUMBER_OVERFLOW, PYTHON_NUMBERS, ROUND_INTEGERS, UNSAFE_INTEGER } from "../../core/abi.ts";

/** Python's `repr` of a float. The digits are ECMAScript's; the layout is not. */
export function formatPythonFloat(value: number): string {
  if (Object.is(value, -0)) return "-0.0";
  const magnitude = Math.abs(value);
  if (magnitude >= 1e16 || (magnitude < 1e-4 && magnitude > 0))
    return value.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

/** The digits of a number from the first to the last that is not zero. */
function getSignificantDigits(text: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(text.split("e")[0].replace(".", ""))?.[0] ?? "";
}

/** Returns the ECMAScript text of the nearest double, or a fault code. If `mustBeExact`, rounding is a fault. */
export function roundNumber(decimal: string, mustBeExact: boolean): string | number {
  const value = Number(decimal);
  if (!Number.isFinite(value)) return NUMBER_OVERFLOW;
  const text = String(value);
  const isAcceptable = !mustBeExact || text === decimal || getSignificantDigits(text) === getSignificantDigits(decimal);
  return isAcceptable ? text : UNSAFE_INTEGER;
}

/** The canonical text of a well-formed JSON number, or a fault. */
export function canonicalizeNumber(literal: string, steps: number): string | number {
  const isInteger = !/[.eE]/.test(literal);
  if (!(steps & PYTHON_NUMBERS)) return roundNumber(literal, isInteger && !(steps & ROUND_INTEGERS));
  if (isInteger) return literal === "-0" ? "0" : literal;
  const value = Number(literal);
  return Number.isFinite(value) ? formatPythonFloat(value) : NUMBER_OVERFLOW;
}
