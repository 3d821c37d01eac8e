export function formatDigest(digest: ArrayBuffer): string {
  return `sha256:${Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** The peer's SHA-256 where there are only web standards. */
export async function computeSubtleDigest(content: Uint8Array<ArrayBuffer>): Promise<string> {
  return formatDigest(await crypto.subtle.digest("SHA-256", content));
}
