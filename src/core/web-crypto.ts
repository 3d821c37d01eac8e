// WebCrypto's types for projects without the `dom` library. scripts/declarations.ts has the published types use these.

/** Whichever the project's own types give: the browser's, Node's or a Worker's. */
export type CryptoKey = Awaited<ReturnType<typeof crypto.subtle.importKey>>;

/** RFC 7517, with the members of elliptic curve and RSA keys. */
export interface JsonWebKey {
  kty?: string | undefined;
  kid?: string | undefined;
  alg?: string | undefined;
  use?: string | undefined;
  key_ops?: string[] | undefined;
  ext?: boolean | undefined;
  crv?: string | undefined;
  x?: string | undefined;
  y?: string | undefined;
  n?: string | undefined;
  e?: string | undefined;
  d?: string | undefined;
  p?: string | undefined;
  q?: string | undefined;
  dp?: string | undefined;
  dq?: string | undefined;
  qi?: string | undefined;
}
