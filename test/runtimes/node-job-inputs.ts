import { createTar, createZip } from "../support/archives.ts";
import { computeSha256 } from "../support/common.ts";
import { createChain, formatJsonLines, ISSUER } from "../support/records.ts";

/** Writes the files for node-job.ts, each large enough to start threads, and resolves to what the job must give. */
export async function writeInputs(project) {
  const chain = createChain(5000);
  project.write("archive/1.jsonl", formatJsonLines(chain.slice(0, 4000)));
  project.write("archive/2.zip", await createZip({ "a.jsonl": formatJsonLines(chain.slice(4000, 4500)) }));
  project.write("archive/3.tar", await createTar({ "b.jsonl": formatJsonLines(chain.slice(4500)) }));
  project.write("archive/left-out.jsonl", formatJsonLines([{ ...chain[0], id: "edited" }]));
  project.write("issuer.key", ISSUER.privatePem);
  project.run("openssl", "req", "-x509", "-key", "issuer.key", "-subj", "/CN=test", "-out", "issuer.crt");
  const padding = "x".repeat(993);
  project.write("large.txt", `cafe\u0301${padding}\n`.repeat(70_000));
  return {
    digest: computeSha256(`café${padding}\n`.repeat(70_000)),
    archive: ["verified", 5000],
    resumed: ["verified", 5000],
    ledger: ["verified", 2],
    isOurError: true,
  };
}
