// Verifies RFC 3161 time-stamp responses. pkijs is 91 kB gzipped, so it is imported on first use.
import type * as Pkijs from "pkijs";
import { decodeUtf8 } from "../core/bytes.ts";
import { ReceiptHashError } from "../core/errors.ts";
import { tryDecodeBase64 } from "../hash/engine/base64.ts";
import { findTrustProblem } from "./timestamp-trust.ts";

/** "untrusted": the token may be genuine, but the given roots do not show it. "invalid": it is not genuine. */
export type TimestampResult = { status: "trusted"; time: Date } | { status: "untrusted" | "invalid"; reason: string };

export interface TimestampToken {
  info: Pkijs.TSTInfo;
  signedData: Pkijs.SignedData;
  signer: Pkijs.Certificate;
}

const TST_INFO_OID = "1.2.840.113549.1.9.16.1.4";
const STRONG_HASHES = ["SHA-256", "SHA-384", "SHA-512"];
/** The `code` of pkijs's SignedDataVerifyError when no certificate matches the signer. */
const SIGNER_NOT_FOUND = 3;
export const MAX_TIMESTAMP_BYTES = 256 * 1024;

/** Parses one DER certificate, or PEM with any number. Rejects with `invalid-key`. */
export async function parseCertificates(input: string | Uint8Array): Promise<Pkijs.Certificate[]> {
  const { Certificate } = await import("pkijs");
  const text = typeof input === "string" ? input : decodeUtf8(input);
  const blocks = [...text.matchAll(/-----BEGIN CERTIFICATE-----([^-]*)-----END/g)];
  const encodings = blocks.length ? blocks.map(([, body]) => tryDecodeBase64(body.replace(/\s/g, ""))) : [input];
  try {
    return encodings.map((der) => Certificate.fromBER(new Uint8Array(der as Uint8Array)));
  } catch (cause) {
    throw new ReceiptHashError("invalid-key", "expected an X.509 certificate in PEM or DER", {}, { cause });
  }
}

/**
 * Checks that `response` holds a token over `message` with a valid signature, whoever its signer is. The signer's
 * certificate is in the token or in `certificates`.
 */
export async function openTimestampToken(
  response: Uint8Array,
  message: Uint8Array,
  certificates: readonly Pkijs.Certificate[],
): Promise<TimestampToken | Exclude<TimestampResult, { status: "trusted" }>> {
  const pkijs = await import("pkijs");
  if (response.length > MAX_TIMESTAMP_BYTES)
    return { status: "untrusted", reason: `its size exceeds the limit of ${MAX_TIMESTAMP_BYTES} bytes` };
  try {
    const { status, timeStampToken } = pkijs.TimeStampResp.fromBER(new Uint8Array(response));
    if (status.status > pkijs.PKIStatus.grantedWithMods || !timeStampToken)
      return { status: "invalid", reason: `the authority did not grant the request (PKIStatus ${status.status})` };
    const signedData = new pkijs.SignedData({ schema: timeStampToken.content });
    const { signerInfos, encapContentInfo } = signedData;
    // Without signed attributes the content type is not signed.
    if (encapContentInfo.eContentType !== TST_INFO_OID || signerInfos.length !== 1 || !signerInfos[0].signedAttrs)
      return { status: "invalid", reason: "it is not a time-stamp token with one signer" };
    const info = pkijs.TSTInfo.fromBER(encapContentInfo.eContent?.getValue() as ArrayBuffer);

    const getName = ({ algorithmId }: Pkijs.AlgorithmIdentifier): string | undefined =>
      (pkijs.getAlgorithmByOID(algorithmId) as Partial<Algorithm>).name;
    const { digestAlgorithm, signatureAlgorithm } = signerInfos[0];
    const unsupported =
      [info.messageImprint.hashAlgorithm, digestAlgorithm].find((id) => !STRONG_HASHES.includes(getName(id) ?? "")) ??
      [signatureAlgorithm].find((id) => !getName(id));
    if (unsupported)
      return { status: "untrusted", reason: `it uses the weak or unsupported algorithm ${unsupported.algorithmId}` };

    const data = new Uint8Array(message).buffer;
    if (!(await info.verify({ data })))
      return { status: "invalid", reason: "its message imprint is not the hash of this checkpoint" };
    signedData.certificates = [...(signedData.certificates ?? []), ...certificates];
    const { signatureVerified, signerCertificate } = await signedData.verify({ signer: 0, data, extendedMode: true });
    if (signatureVerified && signerCertificate) return { info, signedData, signer: signerCertificate };
    return { status: "invalid", reason: "its signature does not verify" };
  } catch (error) {
    if (!(error instanceof pkijs.SignedDataVerifyError))
      return { status: "invalid", reason: "it is not a well-formed RFC 3161 response" };
    if (error.code !== SIGNER_NOT_FOUND) return { status: "invalid", reason: "its signature does not verify" };
    return { status: "untrusted", reason: "its signer's certificate is neither in the token nor among those given" };
  }
}

/** Verifies `response`, a DER TimeStampResp, as a timestamp of `message`: the UTF-8 of a checkpoint's `text`. */
export async function verifyTimestamp(
  response: Uint8Array,
  message: Uint8Array,
  rootCertificates: readonly Pkijs.Certificate[],
): Promise<TimestampResult> {
  const token = await openTimestampToken(response, message, rootCertificates);
  if ("status" in token) return token;
  const reason = await findTrustProblem(token.signedData, token.signer, token.info.genTime, rootCertificates);
  return reason ? { status: "untrusted", reason } : { status: "trusted", time: token.info.genTime };
}
