// The CSV report: a row for each record that is not verified, and for each finding. It is never truncated.

import { stringify } from "csv-stringify/sync";
import type { Platform, RandomAccessFile, Spool } from "../../buckets/platform.ts";
import { encodeUtf8 } from "../../core/bytes.ts";
import { escapeControls } from "../../core/display.ts";
import { formatCommandRemedy, formatWithRemedy, type RemedyFormatter } from "../../core/remedy.ts";
import type { Finding, RecordLocation } from "../findings.ts";
import type { RecordResult } from "../results.ts";
import { describeCause } from "./descriptions.ts";

/** The byte order mark tells a spreadsheet that the text is UTF-8. */
const CSV_HEADER =
  "\ufeffkind,verdict,source,line,id,agent,timestamp,check,code,cause,message,hint,other_source,other_line,pointer\r\n";
const FLUSH_ROW_COUNT = 512;

type CsvCell = string | number | undefined;

/** Rows go to a temporary file, so that neither an error nor a kill leaves a partial report. */
export class CsvReport {
  private readonly spool: Spool;
  private readonly formatRemedy: RemedyFormatter;
  private readonly rows: CsvCell[][] = [];

  constructor(platform: Platform, formatRemedy = formatCommandRemedy) {
    this.spool = platform.createSpool();
    this.formatRemedy = formatRemedy;
    this.spool.write(encodeUtf8(CSV_HEADER));
  }

  addResults(results: readonly RecordResult[]): void {
    for (const result of results) {
      if (result.verdict === "verified") continue;
      const faults = Object.entries(result.checks).flatMap(([name, check]) => {
        if (check?.status !== "failed" && check?.status !== "incomplete") return [];
        const { code = "", hint } = check;
        return [[name, code, describeCause(code, name), formatWithRemedy(check, this.formatRemedy), hint]];
      });
      const faultCells = faults[0].map((_, column) => faults.flatMap((fault) => fault[column] ?? []).join(" | "));
      this.addRow(result.kind, result.verdict, faultCells, result);
    }
  }

  /** Of two records, the later one is the finding's location. */
  readonly addFinding = (finding: Finding): void => {
    const { code, effect, records } = finding;
    const faultCells = [undefined, code, describeCause(code), formatWithRemedy(finding, this.formatRemedy), undefined];
    this.addRow("finding", effect === "none" ? "reported" : effect, faultCells, records.at(-1), records.at(-2));
  };

  /** The caller closes the result. */
  finish(): RandomAccessFile {
    this.flush();
    return this.spool.finish();
  }

  private addRow(
    kind: string,
    verdict: string,
    faultCells: CsvCell[],
    record: Partial<RecordResult> = {},
    other?: RecordLocation,
  ): void {
    const { source, line, root, id = root, agent, timestamp, pointer } = record;
    const cells = [
      kind,
      verdict,
      source,
      line,
      id,
      agent,
      timestamp,
      ...faultCells,
      other?.source,
      other?.line,
      pointer,
    ];
    const row = cells.map((cell) => (typeof cell === "string" ? escapeControls(cell) : cell));
    if (this.rows.push(row) === FLUSH_ROW_COUNT) this.flush();
  }

  private flush(): void {
    const options = { record_delimiter: "\r\n", quoted_string: true, escape_formulas: true };
    this.spool.write(encodeUtf8(stringify(this.rows.splice(0), options)));
  }
}
