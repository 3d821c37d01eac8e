// The ways to give the page files: dropping, choosing and pasting.
import type { InputItem } from "../messages.ts";
import { containsFile, type DroppedItem, listDroppedDirectory } from "./directories.ts";
import { queryElement } from "./dom.ts";
import { setHashedFile } from "./hash-view.ts";
import { addPendingItems } from "./verify-view.ts";

const [filesInput, directoryInput, pasteField] = ["#files", "#folder", "#paste"].map(queryElement<HTMLInputElement>);
/** Set while the browser is listing a directory for `directoryInput`. */
let finishListing: ((items: InputItem[]) => void) | undefined;
let pasteCount = 0;

const isHashViewShown = (): boolean => !queryElement("#hash-view").hidden;
const createFileItem = (file: File): InputItem => ({ name: file.name, data: file });

/** Returns the input's files, and resets it so that choosing the same file again fires another event. */
function takeSelectedItems(input: HTMLInputElement): InputItem[] {
  const files = [...(input.files ?? [])];
  input.value = "";
  // A directory arrives as its files, each with a path that starts with the directory's name.
  const name = files[0]?.webkitRelativePath.split("/")[0];
  if (!name) return files.map(createFileItem);
  return [{ name, data: new Map(files.map((file) => [file.webkitRelativePath.slice(name.length + 1), file])) }];
}

function startListing(): void {
  finishListing?.([]);
  const { promise, resolve } = Promise.withResolvers<InputItem[]>();
  finishListing = (items) => {
    finishListing = undefined;
    resolve(items);
  };
  addPendingItems(promise);
}

function addText(text: string): void {
  addPendingItems([createFileItem(new File([text], `pasted text ${++pasteCount}`))]);
}

/** The clipboard's own text is used even in the field, which would convert its line ends. */
function handlePaste(event: ClipboardEvent): void {
  const text = event.clipboardData?.getData("text/plain");
  if (!text || isHashViewShown() || (event.target as Element).closest("#options")) return;
  if (event.target === pasteField && pasteField.value) return;
  event.preventDefault();
  addText(text);
}

/** During a drag, `directoryInput` covers the window. It lists a directory completely in every browser, but takes only one. */
function setDragging(isDragging: boolean): void {
  document.body.classList.toggle("dragging", isDragging);
}

function handleDrag(event: DragEvent): void {
  if (!event.dataTransfer?.types.includes("Files")) return;
  // The input accepts a drop only if these events have their default action.
  if (event.target !== directoryInput) event.preventDefault();
  setDragging(true);
}

async function createDroppedItem(dropped: DroppedItem): Promise<InputItem> {
  const entry = dropped.webkitGetAsEntry();
  return entry?.isDirectory ? listDroppedDirectory(dropped, entry) : createFileItem(dropped.getAsFile() as File);
}

async function handleDrop(event: DragEvent): Promise<void> {
  // The input takes its directory after this event, and must still be under the pointer.
  setTimeout(() => setDragging(false));
  const dropped: DroppedItem[] = [...(event.dataTransfer?.items ?? [])].filter(({ kind }) => kind === "file");
  if (dropped.length === 0) return;
  const isOneDirectory = dropped.length === 1 && dropped[0].webkitGetAsEntry()?.isDirectory;
  const handle = isOneDirectory && event.target === directoryInput && dropped[0].getAsFileSystemHandle?.();
  if (handle) {
    startListing();
    const directory = await handle;
    // The input fires no event for a directory that has no files.
    if (!(await containsFile(directory))) finishListing?.([{ name: directory.name, data: new Map() }]);
  } else {
    event.preventDefault();
    if (isHashViewShown()) setHashedFile(dropped[0].getAsFile() as File);
    else addPendingItems(Promise.all(dropped.map(createDroppedItem)));
  }
}

export function listenForFiles(): void {
  filesInput.onchange = () => addPendingItems(takeSelectedItems(filesInput));
  directoryInput.onclick = startListing;
  directoryInput.onchange = () => (finishListing ?? addPendingItems)(takeSelectedItems(directoryInput));
  directoryInput.oncancel = () => finishListing?.([]);
  queryElement("#add-text").onclick = () => {
    if (pasteField.value) addText(pasteField.value);
    pasteField.value = "";
  };
  document.onpaste = handlePaste;
  window.ondragenter = window.ondragover = handleDrag;
  directoryInput.ondragleave = window.onpointermove = () => setDragging(false);
  window.ondrop = handleDrop;
}
