import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

const root = process.env.CONFORMANCE_DIR;
if (!root || !existsSync(root))
  throw new Error("Set CONFORMANCE_DIR to the conformance data: see docs/contributing.md");

const pathOf = (...parts) => join(root, ...parts);
export const read = (...parts) => readFileSync(pathOf(...parts));
export const list = (...parts) => readdirSync(pathOf(...parts)).sort();
export const gzippedLines = (...parts) =>
  gunzipSync(read(...parts))
    .toString()
    .trim()
    .split("\n");
