// The developers' view: the digest of text or a file under a profile.
import { type HtmlContent, Markup } from "../../../audit/report/html.ts";
import { formatCount } from "../../../core/display.ts";
import type { HashJobRequest } from "../messages.ts";
import { renderNotice } from "../notice.ts";
import { queryElement, readForm, setContent } from "./dom.ts";
import { startJob } from "./jobs.ts";

const [form, section, cancelButton] = ["#hash-form", "#hash-result", "#hash-cancel"].map(queryElement);
let file: File | undefined;
let cancelJob = (): void => {};

function showOutput(content: HtmlContent): void {
  if (document.activeElement === cancelButton) section.focus();
  cancelButton.hidden = true;
  setContent("#hash-output", content);
}

function restartHashing(event?: Event): void {
  cancelJob();
  showOutput("");
  const request = { ...readForm<HashJobRequest>(form), file };
  queryElement("#hash-custom").hidden = request.preset !== "custom";
  queryElement("#hash-chosen").hidden = !file;
  queryElement("#hash-typed").hidden = file !== undefined;
  setContent("#hash-file-name", file && `${file.name} (${formatCount(file.size, "byte")})`);
  if (request.preset === "custom" && !request.customProfile.trim()) return;
  cancelButton.hidden = false;
  cancelJob = startJob(request, {
    section,
    event,
    onResult: ({ body = "", error }) =>
      showOutput([error && renderNotice("failed", "Cannot hash", `${error}.`), new Markup(body)]),
  });
}

export function setHashedFile(newFile: File | undefined): void {
  file = newFile;
  restartHashing();
}

export function startHashView(): void {
  const fileInput = queryElement<HTMLInputElement>("#hash-file");
  form.oninput = (event) => {
    file = fileInput.files?.[0] ?? file;
    fileInput.value = "";
    restartHashing(event);
  };
  queryElement("#hash-remove").onclick = () => {
    setHashedFile(undefined);
    queryElement("#hash-text").focus();
  };
  cancelButton.onclick = () => {
    cancelJob();
    showOutput("Cancelled.");
  };
}
