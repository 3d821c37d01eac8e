// Omits the files that the user says are not part of the archive, and counts them.

export class Exclusion {
  count = 0;
  private readonly matchesGlob: (path: string) => boolean;

  private constructor(matchesGlob: (path: string) => boolean) {
    this.matchesGlob = matchesGlob;
  }

  /** As in .gitignore, a glob matches at any depth, and a matching directory includes all that is in it. */
  static async fromGlobs(globs: readonly string[]): Promise<Exclusion> {
    const { default: picomatch } = await import("picomatch/posix.js");
    const patterns = globs
      .map((glob) => glob.replace(/^(?:\.\/)+|\/+$/g, ""))
      .flatMap((glob) => [glob, `${glob}/**`, `**/${glob}`, `**/${glob}/**`]);
    return new Exclusion(picomatch(patterns, { dot: true, nonegate: true }));
  }

  /** `names` are one file's: its key in its bucket or container, and perhaps its whole path. */
  matches(...names: string[]): boolean {
    return names.some((name) => this.matchesGlob(name) || this.matchesGlob(name.replace(/^(?:\.{0,2}\/)+/, "")));
  }

  /** Like `matches`, and counts the file if it does. */
  isExcluded(...names: string[]): boolean {
    const isMatch = this.matches(...names);
    if (isMatch) this.count++;
    return isMatch;
  }
}
