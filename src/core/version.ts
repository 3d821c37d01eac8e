/** As in package.json, which a test checks. Reports state it. */
export const VERSION = "0.3.0";
