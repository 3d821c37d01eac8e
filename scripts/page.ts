// Makes src/apps/page into one file, under a policy that lets it fetch and send nothing.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { type BuildOptions, buildSync } from "esbuild";
import { html } from "../src/audit/report/html.ts";
import { STYLE } from "../src/audit/report/style.ts";
import { VERSION } from "../src/core/version.ts";
import { formatBundledLicenses } from "./licenses.ts";

/** The text, and the paths of the files that went into it. */
function bundlePageEntry(entry: string, options: BuildOptions = {}): { text: string; inputs: string[] } {
  const { outputFiles, metafile } = buildSync({
    ...options,
    entryPoints: [`src/apps/page/${entry}`],
    bundle: true,
    target: "es2023",
    // Names stay, so that an auditor can follow what the page runs.
    minifySyntax: true,
    minifyWhitespace: true,
    legalComments: "none",
    metafile: true,
    write: false,
  });
  return { text: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

export function buildPageHtml(): string {
  // This build needs nothing of Node's.
  const alias = { "csv-stringify/sync": "csv-stringify/browser/esm/sync" };
  const worker = bundlePageEntry("worker/main.ts", { alias });
  const script = bundlePageEntry("main.ts", { format: "esm", define: { WORKER_PROGRAM: JSON.stringify(worker.text) } });
  const style = STYLE.text + bundlePageEntry("style.css").text;
  const formatCspHash = (text: string): string => `'sha256-${hash("sha256", text, "base64")}'`;
  const policy = `default-src 'none'; form-action 'none'; base-uri 'none'; worker-src blob:; script-src ${formatCspHash(script.text)} 'wasm-unsafe-eval'; style-src ${formatCspHash(style)}`;
  const head = `<meta http-equiv="Content-Security-Policy" content="${policy}" />
<style>${style}</style>
<script type="module">${script.text}</script>`;
  const bundled = formatBundledLicenses([...worker.inputs, ...script.inputs]);
  const notices = `receipt-hash ${VERSION}\n\n${readFileSync("LICENSE", "utf8")}\n${bundled}`;
  const licenseLines = notices.split(/\r?\n/).map((line) => html`${line.replaceAll("\t", " ")}\n`.text);
  return readFileSync("src/apps/page/index.html", "utf8")
    .replace("<!-- licences -->", () => licenseLines.join(""))
    .replace("<!-- policy, style and script -->", () => head);
}
