// Displays and announces how a run of the verifier ended.
import { type HtmlContent, html, Markup } from "../../../audit/report/html.ts";
import type { JobResult, Offer } from "../messages.ts";
import { renderNotice } from "../notice.ts";
import { queryElement, setContent, showProgress } from "./dom.ts";

const DEFAULT_TITLE = document.title;
export const resultSection = queryElement("#result");

/** The tab's title has the verdict that is announced. */
export function updateTitle(): void {
  const verdict = document.querySelector("#announcement b")?.textContent;
  const verifyTitle = verdict ? `${verdict} · ${DEFAULT_TITLE}` : DEFAULT_TITLE;
  document.title = queryElement("#verify-view").hidden ? "Compute a digest" : verifyTitle;
}

/** A verdict must never stay beside input that it is not about. */
export function clearResult(): void {
  // The control that has the focus is about to be removed.
  if (resultSection.contains(document.activeElement)) resultSection.focus({ preventScroll: true });
  for (const { href } of queryElement("#saves").querySelectorAll("a")) URL.revokeObjectURL(href);
  for (const selector of ["#advice", "#saves", "#report", "#announcement"]) setContent(selector);
  showProgress(resultSection);
  updateTitle();
}

function renderSaves({ downloads = {}, headsWithheld }: JobResult): HtmlContent {
  const links = Object.entries(downloads).map(
    ([label, file]) =>
      file && html`<a class="button" download="${file.name}" href="${URL.createObjectURL(file)}">${label}</a>`,
  );
  const note = headsWithheld && html`<small>Heads cannot be saved for the next audit: ${headsWithheld}.</small>`;
  return html`${links}<button>Print</button>${note}`;
}

export function showResult(result: JobResult, acceptOffer: (offer: Offer) => void): void {
  const { body, error, advice = [], isQuestion } = result;
  clearResult();
  const renderOffer = ({ label }: Offer): Markup => html`<button>${label}</button>`;
  setContent(
    "#advice",
    advice.map(({ text, offers }) => html`<li><span>${text}</span>${offers.map(renderOffer)}</li>`),
  );
  const buttons = queryElement("#advice").querySelectorAll("button");
  for (const [index, offer] of advice.flatMap(({ offers }) => offers).entries())
    buttons[index].onclick = () => acceptOffer(offer);

  if (body) {
    setContent("#report", new Markup(body));
    setContent("#saves", renderSaves(result));
    queryElement("#saves button").onclick = () => print();
  } else if (error !== undefined)
    setContent("#report", renderNotice("skipped", "Cannot check", `Nothing was decided: ${error}.`));
  else if (isQuestion) setContent("#report", renderNotice("skipped", "No verdict yet", "It depends on your answer."));
  else {
    setContent("#status", "Now add the records: receipts, a proof, envelopes or an archive.");
    return;
  }

  // A narrow screen keeps this live region in view.
  const heading = queryElement("#report h1");
  const qualifiers = [...heading.children].map(({ textContent }) => textContent).join(". ");
  const detail = isQuestion ? advice[0].text : (error ?? qualifiers);
  setContent("#announcement", html`<a href="#result"><b>${heading.firstChild?.textContent?.trim()}</b> ${detail}</a>`);
  updateTitle();
}

/** Scrolls the headline, with the advice above it, into view if it is not there. */
export function revealResult(): void {
  const { top, bottom } = document.querySelector("#report .headline")?.getBoundingClientRect() ?? { top: 0, bottom: 0 };
  if (top >= 0 && bottom <= 0.9 * innerHeight) return;
  queryElement(queryElement("#advice").hasChildNodes() ? "#advice" : "#report").scrollIntoView();
}
