// Media types, by the grammar of RFC 9110, section 8.3.1.

const TOKEN = "[\\w!#$%&'*+.^`|~-]+";
const TYPE = /* @__PURE__ */ new RegExp(`${TOKEN}/${TOKEN}`, "y");
const PARAMETER = /* @__PURE__ */ new RegExp(
  `[ \\t]*;[ \\t]*(?:(${TOKEN})=(?:(${TOKEN})|"((?:[^"\\\\]|\\\\.)*)"))?`,
  "y",
);
const MAX_MEDIA_TYPE_LENGTH = 1024;

/** The charset in lower case, undefined if there is none, or null if this is no media type or has two. */
export function parseCharset(mediaType: string): string | undefined | null {
  TYPE.lastIndex = 0;
  if (mediaType.length > MAX_MEDIA_TYPE_LENGTH || !TYPE.test(mediaType)) return null;
  let charset: string | undefined;
  for (PARAMETER.lastIndex = TYPE.lastIndex; PARAMETER.lastIndex < mediaType.length; ) {
    const match = PARAMETER.exec(mediaType);
    if (!match) return null;
    const [, name, unquoted, quoted] = match;
    if (name?.toLowerCase() !== "charset") continue;
    if (charset !== undefined) return null;
    charset = (unquoted ?? quoted.replace(/\\(.)/g, "$1")).toLowerCase();
  }
  return charset;
}
