// Opens the content inputs, and finds where they overlap the sources.
import type { BucketEntry } from "../../buckets/bucket.ts";
import { ContainerBucket } from "../../buckets/container.ts";
import { DecompressionLimit } from "../../buckets/decompression-limit.ts";
import type { Platform } from "../../buckets/platform.ts";
import { expectReceiptHashError } from "../../core/errors.ts";
import { SystemResourceError } from "../../core/read-errors.ts";
import { isContentName } from "../content/names.ts";
import type { Exclusion } from "../exclusion.ts";
import {
  BucketFile,
  type BucketInput,
  type ContentRoot,
  closeBucket,
  type Input,
  openContainerInput,
  openContentRoot,
} from "./input.ts";
import type { ContentLocation } from "./origin.ts";

export interface ContentRootSettings {
  platform: Platform;
  exclusion?: Exclusion | undefined;
  /** The paths of the sources. */
  sourcePaths: readonly string[];
  listEntries(input: BucketInput): Promise<BucketEntry[]>;
}

const CONTAINER_NAME = /\.(?:zip|tar|tgz|tar\.gz)$/i;
/** Enough for a content.zip in a handover.zip in a directory. */
const MAX_NESTING_DEPTH = 2;

const isWithin = (path: string | undefined, parent: string | undefined): boolean => `${path}/`.startsWith(`${parent}/`);

export class ContentRoots {
  readonly roots: ContentRoot[] = [];
  /** Whether a root overlaps a source. */
  isShared = false;
  private readonly settings: ContentRootSettings;
  private readonly indexesByPath = new Map<string | undefined, number>();
  /** The inputs that lie inside a source, and neither are nor contain one. */
  private readonly contentOnlyInputs = new Set<Input>();

  constructor(settings: ContentRootSettings) {
    this.settings = settings;
  }

  async openInputs(inputs: readonly Input[], getPath: (input: Input) => string | undefined): Promise<void> {
    const { platform, sourcePaths } = this.settings;
    for (const input of inputs) this.addRoot({ ...(await openContentRoot(input, [], platform)), path: getPath(input) });
    for (const root of this.roots.slice()) {
      const isWithinSource = sourcePaths.some((path) => isWithin(root.path, path));
      const containsSource = sourcePaths.some((path) => isWithin(path, root.path));
      this.isShared ||= isWithinSource || containsSource;
      if (isWithinSource && !containsSource) this.contentOnlyInputs.add(root.input);
      if (containsSource) await this.addNestedRoots(root, undefined, (root.input as BucketFile).size);
    }
  }

  close(): void {
    for (const { bucket } of this.roots) closeBucket(bucket);
  }

  /** Returns the container at `path` if it is a root. */
  findContainer(path: string | undefined): ContainerBucket | undefined {
    const bucket = path && this.roots[this.indexesByPath.get(path) ?? -1]?.bucket;
    return bucket instanceof ContainerBucket ? bucket : undefined;
  }

  /** Finds the innermost root that holds the file at `path`. */
  locateFile(path = ""): ContentLocation | undefined {
    for (let end = this.isShared ? path.lastIndexOf("/") : 0; end > 0; end = path.lastIndexOf("/", end - 1)) {
      const rootIndex = this.indexesByPath.get(path.slice(0, end));
      if (rootIndex !== undefined) return { rootIndex, key: path.slice(end + 1) };
    }
    return undefined;
  }

  /** Whether the file at `path` is taken for content, unless no record references it. */
  isLikelyContent(path: string | undefined): boolean {
    const location = this.locateFile(path);
    if (!location || this.findContainer(path)) return false;
    return this.contentOnlyInputs.has(this.roots[location.rootIndex].input) || isContentName(location.key);
  }

  private addRoot(root: ContentRoot): void {
    if (!this.indexesByPath.has(root.path)) this.indexesByPath.set(root.path, this.roots.length);
    this.roots.push(root);
  }

  /**
   * Adds the containers inside `parent` that hold content, such as a content.zip beside the receipts. Returns whether
   * `parent` holds any content. `storedSize` is set if `parent` is a container with no other around it.
   */
  private async addNestedRoots(
    parent: ContentRoot,
    outerLimit: DecompressionLimit | undefined,
    storedSize: number | undefined,
  ): Promise<boolean> {
    const { platform, exclusion, listEntries } = this.settings;
    const limit = outerLimit ?? (parent.bucket instanceof ContainerBucket ? new DecompressionLimit() : undefined);
    if (!outerLimit) limit?.addStoredBytes(storedSize ?? 0);
    let hasContent = false;
    for (const { key, size } of await listEntries(parent)) {
      hasContent ||= isContentName(key);
      if (parent.nestedKeys.length === MAX_NESTING_DEPTH || !CONTAINER_NAME.test(key) || isContentName(key)) continue;
      const file = new BucketFile(parent, key, size ?? parent.localFiles?.getSize(key));
      if (this.indexesByPath.has(file.path) || exclusion?.matches(key, file.name)) continue;
      const container = await openContainerInput(file, platform, limit).catch((error) => {
        // Reading the file as a source reports what is wrong with it.
        if (expectReceiptHashError(error) instanceof SystemResourceError) throw error;
      });
      if (!container) continue;
      const root = { ...container, input: parent.input, nestedKeys: [...parent.nestedKeys, key] };
      this.addRoot(root);
      if (!container.bucket.damage && (await this.addNestedRoots(root, limit, file.size))) hasContent = true;
      else {
        this.roots.pop();
        this.indexesByPath.delete(root.path);
        container.bucket.close();
      }
    }
    return hasContent;
  }
}
