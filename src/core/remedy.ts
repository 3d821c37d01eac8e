// A next step that could turn a check or a finding into a pass. It is data, so that each front end words it for its
// own controls, and no logic depends on the text of a message.

/** Verify again with this library option set to `value`. Without a `value`, the user has to supply one. */
export type Remedy =
  | { option: "signedMessage"; value: "prefixed" | "hex" | "raw" }
  | { option: "roundIntegers" | "plainDsse"; value: true }
  | { option: "assumeProfile" | "content" | "exclude" | "since"; value?: undefined };

/** How one front end tells its user to set an option. */
export type RemedyFormatter = (remedy: Remedy) => string;

export const formatCommandRemedy: RemedyFormatter = (remedy) => {
  switch (remedy.option) {
    case "signedMessage":
      return `it would verify with --signed-message ${remedy.value}`;
    case "roundIntegers":
      return "accept that with --round-integers";
    case "plainDsse":
      return "if its predicate type defines no content root, accept it with --plain-dsse";
    case "assumeProfile":
      return "name the profile with --assume-profile";
    case "content":
      return "if it is content, give its directory or container with --content";
    case "exclude":
      return "if it is not part of the archive, leave it out with --exclude";
    case "since":
      return "if an earlier audit covered them, give its heads with --since";
  }
};

/** The message of a check or a finding, followed by its remedy if it has one. */
export function formatWithRemedy(
  { message = "", remedy }: { readonly message?: string; readonly remedy?: Remedy | undefined },
  formatRemedy = formatCommandRemedy,
): string {
  return remedy ? `${message}; ${formatRemedy(remedy)}` : message;
}
