// An RFC 3161 time-stamping authority on `openssl ts`, with its own root certificate.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";

const CONFIG = `[tsa]
default_tsa = authority
[authority]
serial = serial
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha1, sha256, sha384, sha512
ess_cert_id_alg = sha256
`;

/** Tokens have the real time, so tests date their receipts relative to `Date.now()`. */
export async function startTimestampAuthority() {
  const directory = mkdtempSync(join(tmpdir(), "receipt-hash-tsa-"));
  /** `input` is both standard input and the file input.bin, since some subcommands read only files. */
  function runOpenssl(command, input: string | Uint8Array = "") {
    writeFileSync(join(directory, "input.bin"), input);
    return execFileSync("openssl", command.split(" "), { cwd: directory, input, stdio: "pipe" });
  }
  const readFile = (name) => readFileSync(join(directory, name));

  /** Writes NAME.pem and NAME.key. Without `issuer` the certificate is self-signed. */
  function createCertificate(name, extensions, issuer = undefined) {
    runOpenssl(
      [
        `req -x509 -config openssl.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 -subj /CN=${name}`,
        `-keyout ${name}.key -out ${name}.pem`,
        ...(issuer ? [`-CA ${issuer}.pem -CAkey ${issuer}.key`] : []),
        ...extensions.map((extension) => `-addext ${extension}`),
      ].join(" "),
    );
    return readFile(`${name}.pem`).toString();
  }

  function answerQuery(query, { signer = "tsa", chain = undefined } = {}) {
    const signing = `-signer ${signer}.pem -inkey ${signer}.key${chain ? ` -chain ${chain}.pem` : ""}`;
    return runOpenssl(`ts -reply -config openssl.cnf -queryfile input.bin ${signing}`, query);
  }

  writeFileSync(join(directory, "openssl.cnf"), CONFIG);
  writeFileSync(join(directory, "serial"), "01\n");
  const rootCertificate = createCertificate("root", ["basicConstraints=critical,CA:true", "keyUsage=keyCertSign"]);
  createCertificate("tsa", ["extendedKeyUsage=critical,timeStamping"], "root");

  const server = createServer(async (request, response) => {
    const query = await buffer(request);
    authority.requestHeaders.push(request.headers);
    if (authority.isAvailable) response.end(authority.answerQuery(query));
    else response.writeHead(503).end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(undefined)));
  const authority = {
    url: `http://127.0.0.1:${(server.address() as { port: number }).port}/`,
    directory,
    /** In PEM. The same is in `rootCertificatePath`. */
    rootCertificate,
    rootCertificatePath: join(directory, "root.pem"),
    /** Set it to false to simulate an outage. */
    isAvailable: true,
    requestHeaders: [],
    runOpenssl,
    createCertificate,
    answerQuery,
    /** Returns a TimeStampResp over `text`, without HTTP. */
    createResponse: (text, { digest = "sha256", ...options } = {}) =>
      answerQuery(runOpenssl(`ts -query -${digest} -cert`, text), options),
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
      rmSync(directory, { recursive: true });
    },
  };
  return authority;
}
