"""Hashing Profile v1, written from docs/specification.md with only the standard library (Python 3.11 or later).

>>> digest("hello", "text")[:15]
'sha256:2cf24dba'
"""

import argparse
import base64
import hashlib
import hmac
import json
import math
import re
import sys
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, cast

Profile = dict[str, Any]
Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

JCS = "rfc-8785-jcs"
CHOICES = {
    "hash_profile_version": ["signatrust-hash-profile-v1"],
    "hash_algorithm": ["sha256"],
    "encoding": ["utf-8", "binary", "base64"],
    "normalization": ["none", "NFC", "NFKC", "NFD", "NFKD", "strip-cr", "NFC+strip-cr"],
    "canonicalization_profile": ["none", "signatrust-deterministic-json-v1", JCS],
    "salt_mode": ["none", "static", "per_receipt", "hkdf"],
}
PRESETS = {
    "binary": ("application/octet-stream", "binary", "none", "none"),
    "text": ("text/plain; charset=utf-8", "utf-8", "NFC", "none"),
    "json": ("application/json", "utf-8", "none", JCS),
}
MAX_NON_STARTERS = 1024
MAX_DEPTH = 1000
TOKEN = r"[A-Za-z0-9_!#$%&'*+.^`|~-]+"
PARAMETER = rf'[ \t]*;[ \t]*(?:({TOKEN})=({TOKEN}|"(?:[^"\\]|\\.)*"))?'
COMMITMENT = re.compile("sha256:[0-9a-fA-F]{64}")
SURROGATE = re.compile("[\ud800-\udfff]")
# Every character that Unicode 15 to 17 added with a combining class, a decomposition or a part in one.
NEW_SINCE_UNICODE_14 = re.compile(
    "[\u0897\u1acf-\u1add\u1ae0-\u1aeb\ua7f1\U000105c9\U000105d2\U000105da\U000105e4\U00010d69-\U00010d6d"
    "\U00010efa\U00010efb\U00010efd-\U00010eff\U00011382-\U00011385\U0001138b\U0001138e\U00011390\U00011391\U000113b8"
    "\U000113bb\U000113c2\U000113c5\U000113c7-\U000113c9\U000113ce-\U000113d0\U00011f41\U00011f42\U0001611e-\U00016129"
    "\U0001612f\U00016d63\U00016d67-\U00016d6a\U0001ccd6-\U0001ccf9\U0001e030-\U0001e06d\U0001e08f\U0001e4ec-\U0001e4ef"
    "\U0001e5ee\U0001e5ef\U0001e6e3\U0001e6e6\U0001e6ee\U0001e6ef\U0001e6f5]"
)


class Refusal(ValueError):
    """`code` is the library's, or "unicode-version" where this interpreter cannot be sure of the digest."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(f"{reason} [{code}]")
        self.code = code


def require(holds: object, code: str, reason: str) -> None:
    if not holds:
        raise Refusal(code, reason)


def parse_profile(profile: Profile | str) -> Profile:
    """Expands a preset, or validates a profile."""
    if isinstance(profile, str) and profile in PRESETS:
        fields = zip(
            ("content_type", "encoding", "normalization", "canonicalization_profile"), PRESETS[profile], strict=True
        )
        return {field: values[0] for field, values in CHOICES.items()} | dict(fields) | {"salt_reference": None}
    if not isinstance(profile, dict):
        raise Refusal("invalid-profile", "a profile must be an object or the name of a preset")
    for field in sorted(profile.keys() ^ {*CHOICES, "content_type", "salt_reference"}):
        raise Refusal("invalid-profile", f"the field {field!r} is missing or unknown")
    for field, values in CHOICES.items():
        require(profile[field] in values, "invalid-profile", f"{field} must be one of {values}")

    media_type = profile["content_type"]
    is_short = isinstance(media_type, str) and len(media_type) <= 1024
    is_media_type = is_short and re.fullmatch(rf"{TOKEN}/{TOKEN}(?>{PARAMETER})*", media_type)
    require(is_media_type, "invalid-profile", "content_type must be a media type")
    charsets = [value for name, value in re.findall(PARAMETER, media_type) if name.lower() == "charset"]
    least = media_type.lower().startswith("text/")
    require(least <= len(charsets) <= 1, "invalid-profile", "content_type needs exactly one charset")
    if charsets and reads_utf8(profile):
        charset = re.sub(r'^"|"$|\\(.)', r"\1", charsets[0]).lower()
        require(charset in ("utf-8", "us-ascii"), "invalid-profile", "content_type's charset must be UTF-8 or US-ASCII")

    mode, reference = profile["salt_mode"], profile["salt_reference"]
    if mode in ("per_receipt", "hkdf"):
        fits = isinstance(reference, dict) and (
            "key_commitment" not in reference or is_commitment(reference["key_commitment"])
        )
    else:
        fits = is_commitment(reference) if mode == "static" else reference is None
    require(fits, "invalid-profile", f"salt_reference does not fit the salt_mode {mode}")
    return profile


def is_commitment(value: object) -> bool:
    return isinstance(value, str) and COMMITMENT.fullmatch(value) is not None


def reads_utf8(profile: Profile) -> bool:
    has_form = profile["normalization"].startswith("NF")
    return bool(profile["encoding"] == "utf-8" or has_form or profile["canonicalization_profile"] != "none")


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def hkdf(material: bytes, salt: bytes, info: str) -> bytes:
    """RFC 5869, for one block of output."""
    return hmac.digest(hmac.digest(salt, material, "sha256"), info.encode() + b"\x01", "sha256")


def salt_for(profile: Profile, salt: bytes | None, key: bytes | None, receipt_id: str | None) -> bytes:
    mode, reference = profile["salt_mode"], profile["salt_reference"]
    derives = mode in ("per_receipt", "hkdf") and (
        (reference.get("source"), reference.get("kdf")) == ("receipt.id", "hkdf-sha256")
        and isinstance(reference.get("info"), str)
        and not SURROGATE.search(reference["info"])
        and reference.keys() <= {"source", "kdf", "info", *(["key_commitment"] if mode == "hkdf" else [])}
    )
    uses_id = derives and (mode == "per_receipt" or key is not None)
    require(key is None or (derives and mode == "hkdf"), "salt-unexpected", "this profile takes no key")
    require(salt is None or not (mode == "none" or uses_id), "salt-unexpected", "this profile takes no salt")
    if mode == "none":
        return b""
    if not uses_id:
        if salt is None:
            raise Refusal("salt-missing", f"the salt_mode {mode} needs its salt or key")
        require(mode != "static" or sha256(salt) == reference.lower(), "salt-wrong", "wrong salt")
        require(not derives or len(salt) == 32, "salt-invalid", "a derived salt has exactly 32 bytes")
        return salt
    if key is not None:
        require(reference.get("key_commitment", sha256(key)).lower() == sha256(key), "salt-wrong", "wrong key")
    if not receipt_id:
        raise Refusal("salt-missing", f"the salt_mode {mode} needs the receipt id")
    if key is None:
        return hkdf(receipt_id.encode(), b"", reference["info"])
    return hkdf(key, receipt_id.encode(), reference["info"])


def decode_base64(data: bytes) -> bytes:
    text = data.translate(bytes.maketrans(b"-_", b"+/"), b" \t\n\f\r")
    bare = text.rstrip(b"=")
    require(re.fullmatch(rb"[A-Za-z0-9+/]*", bare) and len(bare) % 4 != 1, "invalid-base64", "this is not base64")
    padded = bare + b"=" * (-len(bare) % 4)
    decoded = base64.b64decode(padded)
    is_strict = text in (bare, padded) and base64.b64encode(decoded) == padded
    require(is_strict, "invalid-base64", "the padding or the trailing bits are wrong")
    return decoded


def normalize(text: str, normalization: str) -> str:
    if normalization.startswith("NF") and not text.isascii():
        form = cast(Form, normalization.removesuffix("+strip-cr"))
        version = int(unicodedata.unidata_version.split(".")[0])
        run = 0
        for character in text:
            for part in unicodedata.normalize("NFKD" if "K" in form else "NFD", character):
                run = run + 1 if unicodedata.combining(part) else 0
                require(run <= MAX_NON_STARTERS, "too-many-non-starters", "too many combining marks in a row")
        normal = unicodedata.normalize(form, text)
        # An older Unicode lacks some characters. A newer one has more, so it is trusted only when it changes nothing.
        lacks_some = any(unicodedata.category(new) == "Cn" for new in NEW_SINCE_UNICODE_14.findall(text))
        reason = f"this Python has Unicode {unicodedata.unidata_version}, and this text could differ under 17.0"
        require(not lacks_some and (version <= 17 or normal == text), "unicode-version", reason)
        text = normal
    return text.replace("\r", "") if normalization.endswith("strip-cr") else text


def ecmascript_number(value: float) -> str:
    """Number::toString. Python's repr has the same digits, laid out differently."""
    if value <= 0:
        return "-" + ecmascript_number(-value) if value else "0"
    decimal = Decimal(repr(value))
    digits = "".join(map(str, decimal.as_tuple().digits)).rstrip("0")
    point = decimal.adjusted() + 1
    if len(digits) <= point <= 21:
        return digits.ljust(point, "0")
    if 0 < point <= 21:
        return f"{digits[:point]}.{digits[point:]}"
    if -6 < point <= 0:
        return "0." + "0" * -point + digits
    return f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{point - 1:+d}"


class Canonical(str):
    """Text that is canonical JSON already."""


def canonicalize(text: str, dialect: str, prepare: Callable[[str], str] = str, round_integers: bool = False) -> str:
    """Each key and string goes through `prepare` before it is sorted or written."""

    def number(literal: str) -> Canonical:
        require(math.isfinite(float(literal)), "number-overflow", "a number is too large for a double")
        written = ecmascript_number(float(literal))
        may_round = round_integers or not literal.lstrip("-").isdigit()
        require(may_round or Decimal(written) == Decimal(literal), "unsafe-integer", f"{literal} would be rounded")
        return Canonical(written)

    def constant(name: str) -> None:
        raise Refusal("invalid-json", f"{name} is not JSON")

    def prepared(string: str) -> str:
        require(dialect != JCS or not SURROGATE.search(string), "lone-surrogate", "a string has a lone surrogate")
        # Two lone surrogates that strip-cr brings together are one character.
        return prepare(string).encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")

    def quoted(string: str) -> str:
        return SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", json.dumps(string, ensure_ascii=False))

    def write(value: object) -> str:
        if isinstance(value, list):
            return "[" + ",".join([write(element) for element in value]) + "]"
        if isinstance(value, Canonical):
            return value
        return quoted(prepared(value)) if isinstance(value, str) else json.dumps(value)

    def members(pairs: list[tuple[str, object]]) -> Canonical:
        values = {prepared(key): write(value) for key, value in pairs}
        require(len(values) == len(pairs), "duplicate-key", "an object has a duplicate key")
        keys = sorted(values, key=lambda key: key.encode("utf-16-be")) if dialect == JCS else sorted(values)
        return Canonical("{" + ",".join(f"{quoted(key)}:{values[key]}" for key in keys) + "}")

    depth = 0
    for bracket in re.findall(r'"(?:[^"\\]|\\.)*+"?|([\[\]{}])', text):
        depth += (bracket in ("[", "{")) - (bracket in ("]", "}"))
        require(depth <= MAX_DEPTH, "too-deep", f"nesting is deeper than {MAX_DEPTH} levels")
    decoder = json.JSONDecoder(object_pairs_hook=members, parse_int=number, parse_float=number, parse_constant=constant)
    recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(recursion_limit + 3 * MAX_DEPTH)
    try:
        return write(decoder.decode(text.removeprefix("\ufeff")))
    except json.JSONDecodeError as error:
        raise Refusal("invalid-json", str(error)) from None
    finally:
        sys.setrecursionlimit(recursion_limit)


def digest(
    content: bytes | str,
    profile: Profile | str,
    *,
    salt: bytes | None = None,
    key: bytes | None = None,
    receipt_id: str | None = None,
    round_integers: bool = False,
) -> str:
    """The digest of content under a profile or a preset. Under a JSON profile, the content is JSON text."""
    profile = parse_profile(profile)
    prefix = salt_for(profile, salt, key, receipt_id)
    encoding, normalization, dialect = (
        profile["encoding"],
        profile["normalization"],
        profile["canonicalization_profile"],
    )
    if isinstance(content, str):
        require(encoding != "binary", "invalid-argument", "a binary profile takes bytes")
        require(
            encoding == "base64" or not SURROGATE.search(content), "lone-surrogate", "the text has a lone surrogate"
        )
        content = content.encode("utf-8", "surrogatepass")
    if encoding == "base64":
        content = decode_base64(content)
    if not reads_utf8(profile):
        return sha256(prefix + (content.replace(b"\r", b"") if normalization == "strip-cr" else content))
    try:
        text = content.decode("utf-8")
    except UnicodeDecodeError as error:
        is_utf16 = content[:2] in (b"\xff\xfe", b"\xfe\xff")
        reason = "the input is UTF-16 and must be saved as UTF-8" if is_utf16 else f"byte {error.start} is not UTF-8"
        raise Refusal("invalid-utf8", reason) from None
    if dialect == "none":
        return sha256(prefix + normalize(text, normalization).encode())
    canonical = canonicalize(text, dialect, lambda string: normalize(string, normalization), round_integers)
    return sha256(prefix + canonical.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the digest of a file under a hashing profile.")
    parser.add_argument("file", nargs="?", default="-", help='"-" is standard input')
    parser.add_argument("--profile", default="binary", help="binary, text, json, or a file that holds a profile")
    parser.add_argument("--salt-file", type=Path)
    parser.add_argument("--key-file", type=Path)
    parser.add_argument("--receipt-id")
    parser.add_argument("--round-integers", action="store_true")
    args = parser.parse_args()
    try:
        profile = args.profile if args.profile in PRESETS else json.loads(Path(args.profile).read_bytes())
        content = sys.stdin.buffer.read() if args.file == "-" else Path(args.file).read_bytes()
        salt, key = (path and path.read_bytes() for path in (args.salt_file, args.key_file))
        result = digest(
            content, profile, salt=salt, key=key, receipt_id=args.receipt_id, round_integers=args.round_integers
        )
    except (OSError, ValueError) as error:
        is_bad_content = isinstance(error, Refusal) and not error.code.startswith(("salt-", "invalid-profile"))
        parser.exit(1 if is_bad_content else 2, f"{error}\n")
    print(f"{result}  {args.file}")


if __name__ == "__main__":
    main()
