// The obvious pipelines that we measure against.
import { hash } from "node:crypto";
import canonicalize from "canonicalize";
import { canonicalize as jsonCanonicalize } from "json-canonicalize";
import { stringify } from "safe-stable-stringify";

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export const decodeText = (bytes: Uint8Array): string => decoder.decode(bytes);
export const computeHostDigest = (content: string | Uint8Array): string => `sha256:${hash("sha256", content)}`;

const CANONICALIZERS: Record<string, (value: unknown) => string | undefined> = {
  canonicalize,
  "json-canonicalize": jsonCanonicalize,
  "safe-stable-stringify": stringify,
};

/** Each canonicaliser with node:crypto, on the value that `getValue` gives. */
export function createJsonPeers(getValue: () => unknown): Record<string, () => string> {
  return Object.fromEntries(
    Object.entries(CANONICALIZERS).map(([name, serialize]) => [
      name,
      () => computeHostDigest(serialize(getValue()) as string),
    ]),
  );
}
