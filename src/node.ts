// The entry `receipt-hash/node`: everything that needs files, threads or sockets.
export type { ArchiveProgress } from "./audit/audit.ts";
export type { ChainSummary } from "./audit/chains/chains.ts";
export type { Finding } from "./audit/findings.ts";
export { renderReport } from "./audit/report/document.ts";
export { Tally } from "./audit/report/tally.ts";
export type { RecordResult } from "./audit/results.ts";
export type { ArchiveSummary } from "./audit/summary.ts";
export { verifyArchive } from "./node/audit/archive.ts";
export type { ArchiveOptions } from "./node/audit/options.ts";
export { createDirectoryBucket, type DirectoryBucketOptions } from "./node/buckets/directory.ts";
export { createS3Bucket } from "./node/buckets/s3.ts";
export type { S3BucketOptions, S3Credentials } from "./node/buckets/s3-client.ts";
export { hashFile } from "./node/hash/hash-file.ts";
export { createHashingTransform, type HashingTransform } from "./node/hash/hashing-transform.ts";
export { type FolderStoreOptions, folderStore } from "./node/ledger/directory-store.ts";
export { type QueueWorker, type QueueWorkerOptions, startWorker } from "./node/queue/worker.ts";
