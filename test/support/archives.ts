import { verifyArchive } from "receipt-hash/node";
import { RecordSplitter } from "../../src/audit/sources/splitter.ts";
import { NODE_PLATFORM } from "../../src/node/buckets/platform.ts";
import { createWorkspace, formatJsonLines, ISSUER } from "./records.ts";

/** Runs the built library, since its threads need built files. */
export async function auditSources(paths, options = {}) {
  const results = [];
  for await (const item of verifyArchive([paths].flat(), { publicKeys: [ISSUER.publicPem], ...options }))
    results.push(item);
  return { ...results.pop(), results };
}

/** The codes of a result's checks that failed or could not run. */
export const getProblemCodes = ({ checks }) =>
  Object.values(checks)
    .filter(({ status }) => status === "failed" || status === "incomplete")
    .map(({ code }) => code)
    .join();

export { createTar, createZip } from "./containers.ts";

export const prefixWithDirectory = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${directory}/${name}`, content]));

/** Audits these records as one file of JSON Lines. */
export const auditRecords = (records, options) =>
  auditSources(createWorkspace({ data: formatJsonLines(records) }).path("data"), options);

/** Each record's line and text, or its line and problem. */
export function splitRecords(chunks) {
  const records = [];
  const splitter = new RecordSplitter(
    {
      addRecord: (line, bytes, start, end) =>
        records.push([line, Buffer.from(bytes.subarray(start, end)).toString("latin1")]),
      addProblem: (line, code) => records.push([line, code]),
    },
    NODE_PLATFORM.find,
  );
  for (const chunk of chunks) splitter.write(chunk, false);
  splitter.write(new Uint8Array(0), true);
  return records;
}
