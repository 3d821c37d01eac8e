// The one-thread script that `hash --check-rows` is compared with. Its arguments are the file, and "text" or "json".
import { hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { parse } from "csv-parse";
import { stringify } from "safe-stable-stringify";

const [path, preset] = process.argv.slice(2);
let output = "";

function flushOutput(): void {
  process.stdout.write(output);
  output = "";
}

function checkRow({ id, digest, content }: Record<string, string>): void {
  const canonical = preset === "json" ? stringify(content) : content.normalize("NFC");
  output += `${id}: ${`sha256:${hash("sha256", canonical)}` === digest ? "OK" : "FAILED"}\n`;
  if (output.length > 65536) flushOutput();
}

const input = createReadStream(path);
if (path.endsWith(".csv"))
  input
    .pipe(parse({ columns: true }))
    .on("data", checkRow)
    .on("end", flushOutput);
else
  createInterface({ input })
    .on("line", (line) => checkRow(JSON.parse(line)))
    .on("close", flushOutput);
