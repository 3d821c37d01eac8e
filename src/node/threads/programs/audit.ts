// A thread that verifies an audit's tasks.
import { TaskVerifier } from "../../../audit/task-verifier.ts";
import { openContentBucket } from "../../audit/content-bucket.ts";
import { NODE_PLATFORM } from "../../buckets/platform.ts";
import { serveParentThread } from "../start.ts";

serveParentThread(new TaskVerifier(NODE_PLATFORM, (location) => openContentBucket(location as string)));
