// node read-files.cjs RECEIPTS CONTENT: reads each receipt's two files, with 32 requests in flight, and checks nothing.
import { readFile, readFileSync } from "node:fs";

const [receipts, content] = process.argv.slice(2);
const paths = [...readFileSync(receipts, "latin1").matchAll(/^\{.*?"id":"([^"]+)"/gm)].flatMap(([, id]) => [
  `${content}/${id}.input`,
  `${content}/${id}.output`,
]);
let nextIndex = 0;

function readNextFile(error?: Error | null): void {
  if (error) throw error;
  if (nextIndex < paths.length) readFile(paths[nextIndex++], readNextFile);
}

for (let request = 0; request < 32; request++) readNextFile();
