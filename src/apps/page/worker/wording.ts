// The parts of a report that name the page's own controls.
import type { ReportWording } from "../../../audit/report/wording.ts";
import type { Remedy } from "../../../core/remedy.ts";

const REMEDY_TEXTS: Record<Remedy["option"], string> = {
  signedMessage: "it would verify with the option “What was signed” set to that form",
  roundIntegers: "accept that with the option “Round large integers”",
  plainDsse: "if its predicate type defines no content root, choose the option “Accept plain DSSE”",
  assumeProfile: "choose the option “Profile to assume”",
  content: "if it is content, choose “Records and content” for its folder",
  exclude: "if it is not part of the archive, name it under the option “Leave out”",
  since: "if an earlier audit covered them, add its heads file and tick it",
};

export const PAGE_WORDING: ReportWording = {
  formatRemedy: ({ option }) => REMEDY_TEXTS[option],
  allFaultsHint: "“Save CSV” on the verifier's page lists them all.",
  allChainsHint: "If the chains verify, “Save heads” on the verifier's page lists them all.",
  allSettingsHint: "The verifier's page lists the files that they came from.",
};
