import { growMemory, HEAP } from "./memory";

export { exportCarry, importCarry } from "./carry";
export { appendRow } from "./json/batch-projection";
export { decodeString, projectMembers, unescapeString } from "./json/projection";
export { getOpenKeyCount, getOpenObjectBytes, getOpenObjectOffset, spillValues } from "./json/spill";
export { needsEscaping, renderTape } from "./json/tape";
export { growMemory, HEAP, INPUT, SCRATCH, SHA_INPUT, UTF16_INPUT_BUFFER } from "./memory";
export { processWindow } from "./pipeline";
export { matchRows } from "./rows";
export { resetSession, restoreSession, saveSession } from "./session";
export { finishSha256, startSha256, updateSha256 } from "./sha256";
export { hashPrefixedMessages } from "./sha256/batch";
export { deriveKey } from "./sha256/hkdf";
export { measureCommonPrefix } from "./simd";
export { mayContainReplacement } from "./utf8";
export { transcodeLatin1, transcodeUtf16 } from "./utf16";

growMemory(HEAP);
