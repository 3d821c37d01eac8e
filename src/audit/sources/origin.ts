import type { LogCheck } from "../log/log-check.ts";
import type { FileRole } from "./evidence.ts";

/** A file that is also among the content. */
export interface ContentLocation {
  rootIndex: number;
  key: string;
}

/** Whether a record references this content file. The answer is final once the results of all sources are in. */
export type UsedContentTest = (rootIndex: number, key: string) => boolean;

/** The innermost file that a value was read from. */
export interface SourceOrigin {
  name: string;
  role: FileRole;
  /** Set if the file, or a container around it, is also among the content. */
  content: ContentLocation | undefined;
  /** Set if the file is a segment of this log. */
  log: LogCheck | undefined;
  /** Whether its bytes contain a record marker. It is final once the file has been read. */
  mentionsRecords: boolean;
}
