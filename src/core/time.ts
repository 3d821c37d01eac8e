// Timestamps. Nothing here depends on the machine's time zone or on today's date.

/** RFC 3339, and the looser formats of ISO 8601 that other issuers use. */
const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d)(?::(\d\d)(\.\d+)?)?(?:[Zz]|([+-]\d\d):?(\d\d)?)?)?$/;
const RFC_3339 = /^\d{4}-\d\d-\d\d[Tt](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:[Zz]|[+-]\d\d:\d\d)$/;
/** What `toISOString` writes, which every runtime parses alike. */
const ISO_STRING = /^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(?:\.\d{3})?Z$/;
const LEAP_SECOND = "60";

/** Two clocks may differ by this much before an order of events counts as contradicted. */
export const MAX_CLOCK_SKEW_MS = 300_000;

/** Milliseconds since 1970, or NaN for anything but a date. A time without a zone is taken as UTC. */
export function parseTimestamp(timestamp: unknown): number {
  if (typeof timestamp !== "string") return Number.NaN;
  if (ISO_STRING.test(timestamp)) return Date.parse(timestamp);
  const parts = DATE_TIME.exec(timestamp);
  if (!parts) return Number.NaN;
  const [, date, clock = "00:00", second = "00", fraction = ".0", zoneHours = "+00", zoneMinutes = "00"] = parts;
  const seconds = `${second === LEAP_SECOND ? "59" : second}${fraction.padEnd(4, "0").slice(0, 4)}`;
  return Date.parse(`${date}T${clock}:${seconds}${zoneHours}:${zoneMinutes}`);
}

export function isRfc3339(timestamp: string): boolean {
  if (!RFC_3339.test(timestamp) || Number.isNaN(parseTimestamp(timestamp))) return false;
  // Date.parse would move 30 February into March.
  const day = Number(timestamp.slice(8, 10));
  return day <= 28 || new Date(timestamp.slice(0, 10)).getUTCDate() === day;
}
