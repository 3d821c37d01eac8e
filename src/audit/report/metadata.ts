// What the report is about: all that a reader needs to repeat the run.
import { formatCount, formatNumber } from "../../core/display.ts";
import { formatKeyPeriod } from "../../keys/trust/trust.ts";
import { MAX_LISTED_COUNT } from "../findings.ts";
import type { SourceDigest } from "../sources/inventory.ts";
import type { AuditMetadata } from "../summary.ts";
import { renderCode, renderDefinitionList, renderList, renderNote, renderTable } from "./components.ts";
import { type HtmlContent, html } from "./html.ts";

/** By the option's name in the library. Any other option is shown under that name. */
const OPTION_LABELS: Record<string, string> = {
  assumeProfile: "Profile assumed where a receipt records none",
  signedMessage: "Form of the receipt's hash that was signed",
  roundIntegers: "Large integers rounded",
  allowLegacy: "Legacy Statements allowed",
  predicateType: "Only predicate type accepted",
  plainDsse: "Plain DSSE accepted",
  requiredChecks: "Required checks",
  tsaRootCertificates: "Trusted time-stamping roots",
  recordAt: "Records taken from",
  chain: "Chains followed",
  exclude: "Files left out",
  salt: "Salts given",
  key: "Secret keys given",
  input: "File given as the input",
  output: "File given as the output",
};

export function renderKey(key: AuditMetadata["keys"][0]): HtmlContent {
  const { fingerprint, algorithm, issuer, agents, revoked, skipped } = key;
  const terms = [
    algorithm,
    issuer,
    revoked && "revoked",
    skipped && "skipped: it only limits another listing",
    formatKeyPeriod(key),
    agents && `for ${agents.join(", ")}`,
  ];
  return [renderCode(fingerprint), renderNote(terms.filter(Boolean).join("; "))];
}

function formatOptionValue(value: unknown): string {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}

function renderSourceTable(sources: SourceDigest[]): HtmlContent {
  const rows = sources
    .slice(0, MAX_LISTED_COUNT)
    .flatMap(({ name, bytes, digest, fileCount, files = [] }) => [
      [
        [name, renderNote(fileCount !== undefined && `directory of ${formatCount(fileCount, "file")}`)],
        formatNumber(bytes),
        renderCode(digest),
      ],
      ...files.map((file) => [`↳ ${file.name}`, formatNumber(file.bytes), renderCode(file.digest)].map(renderNote)),
    ]);
  const total = sources.reduce((sum, { fileCount = 0 }) => sum + 1 + fileCount, 0);
  const [headings, hint] = [["Source", "Bytes", "Digest, as stored"], "Run sha256sum on the files to list them all."];
  return [
    renderTable("sources", headings, rows.slice(0, MAX_LISTED_COUNT), total, hint),
    sources.some(({ files }) => files) &&
      html`<p class="note">A directory's digest is that of the lines that sha256sum prints for its files, without those that are content.</p>`,
  ];
}

/** `hint` says how to get the rest of a truncated list. */
export function renderMetadata(about: AuditMetadata, reportTime: HtmlContent, hint: string): HtmlContent {
  const { sources, content, subjects, heads, since, options, version } = about;
  const formatContent = ({ name, files }: AuditMetadata["content"][0]): string =>
    name ? `${name} (${formatCount(files, "file")})` : `${formatCount(files, "file")} given one by one`;
  const renderOption = ([name, value]: [string, unknown]): HtmlContent =>
    html`${OPTION_LABELS[name] ?? name}: ${renderCode(formatOptionValue(value))}`;
  return [
    renderSourceTable(sources),
    renderDefinitionList([
      ["Content", renderList(content, formatContent, hint) || "None"],
      ["Subjects", renderList(subjects, String, hint)],
      ["Expected heads", renderList(heads, renderCode, hint) || "None"],
      ["Earlier audits ended at", renderList(since, renderCode, hint)],
      ["Options", renderList(Object.entries(options), renderOption, hint) || "The defaults"],
      ["Verifier", `receipt-hash ${version}`],
      ["Time of this report", reportTime],
    ]),
  ];
}
