// Decides whether a time-stamp token's signer is trusted. pkijs builds and validates the certification path, but it
// checks neither the signer's purpose nor path length constraints.
import type * as Pkijs from "pkijs";
import { areBytesEqual } from "../core/bytes.ts";

const TIME_STAMPING_OID = "1.3.6.1.5.5.7.3.8";
/** pkijs does not detect certificates that issue each other, and would search forever. */
const MAX_ISSUER_LOOKUPS = 32;

/** The valid paths found under each list of roots. Most tokens of an archive have the same signer. */
const validPathsByRoots = /* @__PURE__ */ new WeakMap<object, Pkijs.Certificate[][]>();

function findExtension(certificate: Pkijs.Certificate, oid: string): Pkijs.Extension | undefined {
  return certificate.extensions?.find(({ extnID }) => extnID === oid);
}

/** Returns why `signer` is not a time-stamping authority under `roots` at `time`, or undefined if it is one. */
export async function findTrustProblem(
  signedData: Pkijs.SignedData,
  signer: Pkijs.Certificate,
  time: Date,
  roots: readonly Pkijs.Certificate[],
): Promise<string | undefined> {
  const pkijs = await import("pkijs");
  // RFC 3161, section 2.3.
  const keyUsage = findExtension(signer, pkijs.id_ExtKeyUsage);
  if (!keyUsage?.critical || keyUsage.parsedValue?.keyPurposes?.join() !== TIME_STAMPING_OID)
    return "its signer's certificate does not have timeStamping as its one extended key usage, marked critical";
  const isCurrent = ({ notBefore, notAfter }: Pkijs.Certificate): boolean =>
    time >= notBefore.value && time <= notAfter.value;
  if (!isCurrent(signer)) return `its signer's certificate was not valid at ${time.toISOString()}`;
  const isSigner = ({ tbsView }: Pkijs.Certificate): boolean => areBytesEqual(tbsView, signer.tbsView);
  const validPaths = validPathsByRoots.get(roots) ?? [];
  if (roots.some(isSigner) || validPaths.some((path) => isSigner(path[0]) && path.every(isCurrent))) return undefined;

  const embedded = signedData.certificates?.filter((item) => item instanceof pkijs.Certificate) ?? [];
  let lookupCount = 0;
  const validator = new pkijs.CertificateChainValidationEngine({
    trustedCerts: [...roots],
    // pkijs validates the last certificate that is not a duplicate.
    certs: [...embedded.filter((certificate) => !isSigner(certificate)), signer],
    checkDate: time,
    findIssuer: async (certificate, engine, crypto) =>
      ++lookupCount > MAX_ISSUER_LOOKUPS ? [] : engine.defaultFindIssuer(certificate, engine, crypto),
  });
  const { result, resultMessage, certificatePath = [] } = await validator.verify();
  if (!result || !isSigner(certificatePath[0]))
    return `its signer does not chain to a given root certificate at ${time.toISOString()}: ${resultMessage}`;
  const exceedsPathLength = certificatePath.slice(1).some((issuer, intermediateCount) => {
    return findExtension(issuer, pkijs.id_BasicConstraints)?.parsedValue?.pathLenConstraint < intermediateCount;
  });
  if (exceedsPathLength) return "its certification path exceeds an issuer's path length constraint";
  validPathsByRoots.set(roots, [...validPaths, certificatePath]);
  return undefined;
}
