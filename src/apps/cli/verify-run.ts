// Runs `verify`.
import { Tally } from "../../audit/report/tally.ts";
import { readKeyInput } from "../../keys/trust/key-set.ts";
import { parseCertificates } from "../../log/timestamp.ts";
import { verifyInBatches } from "../../node/audit/archive.ts";
import { type ArchiveOptions, parseArchiveOptions } from "../../node/audit/options.ts";
import { STANDARD_INPUT } from "../../node/files.ts";
import { readProfile, readSecretLists, type SecretListFlags } from "./flags.ts";
import { EXIT, parseFile, printOutput, printWarning } from "./io.ts";
import { ProgressBar } from "./progress.ts";
import { JsonLinesFormatter, TextFormatter } from "./verify-output.ts";
import { prepareReports, writeReports } from "./verify-reports.ts";

type PassThroughOption =
  | "content"
  | "since"
  | "saveHeads"
  | "chain"
  | "exclude"
  | "recordAt"
  | "roundIntegers"
  | "signedMessage"
  | "plainDsse"
  | "predicateType"
  | "engine"
  | "jobs"
  | "resume"
  | "queue";

interface VerifyFlags extends SecretListFlags, Pick<ArchiveOptions, PassThroughOption> {
  publicKey?: string[];
  subject?: string[];
  assumeProfile?: string;
  head?: string[];
  tsaRootCertificate?: string[];
  require?: ArchiveOptions["requiredChecks"];
  legacy: boolean;
  json?: boolean;
  report?: string[];
}

async function readOptions(flags: VerifyFlags): Promise<ArchiveOptions> {
  const {
    publicKey = [],
    subject,
    assumeProfile,
    head,
    tsaRootCertificate = [],
    require: requiredChecks,
    legacy,
    saltFile,
    keyFile,
    json: _json,
    report: _report,
    ...passThroughOptions
  } = flags;
  const publicKeys: Uint8Array[] = [];
  // Each is read here first, so that an error names its file.
  for (const path of publicKey)
    publicKeys.push(await parseFile(path, async (bytes) => (await readKeyInput(bytes)) && bytes));
  const tsaRootCertificates: Uint8Array[] = [];
  for (const path of tsaRootCertificate)
    tsaRootCertificates.push(await parseFile(path, async (bytes) => (await parseCertificates(bytes)) && bytes));
  if (flags.queue && (saltFile || keyFile))
    printWarning("salts and keys are never put in the queue; each worker needs its own");
  return {
    ...passThroughOptions,
    ...(await readSecretLists(flags)),
    publicKeys,
    subjects: subject,
    heads: head,
    tsaRootCertificates,
    requiredChecks,
    allowLegacy: legacy,
    assumeProfile: assumeProfile === undefined ? undefined : await readProfile(assumeProfile),
  };
}

export async function runVerify(paths: string[], flags: VerifyFlags): Promise<void> {
  const {
    publicKey = [],
    saltFile = [],
    keyFile = [],
    tsaRootCertificate = [],
    assumeProfile,
    report = [],
    json,
  } = flags;
  const tally = new Tally({ tracksTime: report.length > 0 });
  const csv = prepareReports(report);
  const formatter = json ? new JsonLinesFormatter() : new TextFormatter(tally);
  const progress = new ProgressBar();
  const options = await readOptions(flags);
  options.onProgress = ({ bytes, totalBytes, records }) => progress.update(bytes, totalBytes, records);
  const batches = verifyInBatches(await parseArchiveOptions(paths.length ? paths : [STANDARD_INPUT], options), {
    ownPaths: [publicKey, saltFile, keyFile, tsaRootCertificate, assumeProfile ?? [], report].flat(),
    skipsDigests: !json && report.length === 0,
    onFinding: csv?.addFinding,
  });

  // If the reader goes away before the end, the run is not a pass.
  process.exitCode = EXIT.incomplete;
  try {
    for await (const item of batches) {
      if (Array.isArray(item)) {
        item.forEach(tally.add, tally);
        csv?.addResults(item);
        if (item.some(({ verdict }) => verdict === "failed")) process.exitCode = EXIT.failed;
        const text = formatter.formatResults(item);
        if (text && process.stdout.isTTY) progress.clear();
        if (text) await printOutput(text);
      } else {
        progress.stop();
        writeReports(report, tally, item.summary, csv);
        process.exitCode = EXIT[item.summary.verdict];
        await printOutput(formatter.formatSummary(item.summary));
        if (flags.saveHeads !== undefined && item.summary.headsWithheld)
          printWarning(`${flags.saveHeads} was not written, because ${item.summary.headsWithheld}`);
      }
    }
  } catch (error) {
    progress.stop();
    process.exitCode = undefined;
    throw error;
  }
}
