// A worker of the `hash` command.
import { createHashTaskHandler } from "../../hash/tasks.ts";
import { serveParentThread } from "../start.ts";

serveParentThread(createHashTaskHandler());
