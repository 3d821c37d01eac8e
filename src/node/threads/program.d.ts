// The type of `#threads/NAME`: programs/NAME.ts with all that it imports, as one script. scripts/build.ts writes them.
declare const script: string;
export default script;
