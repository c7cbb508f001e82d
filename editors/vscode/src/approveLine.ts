// The line that is typed into the person's terminal.

const PLAIN = /^[\w./:-]+$/;
// PowerShell also ends a string at a typographic quote.
const NEVER_QUOTED = /[\p{C}\u2018-\u201e\u2028\u2029\\!]/u;

/** `rapid` with these words, for a terminal that starts in `directory`. */
export function approveLine(words: string[], directory: string, windows: boolean): string {
  if (!words.every((word) => PLAIN.test(word))) throw new Error("That is no command of Rapid's.");
  const folder = quoted(windows ? directory.replaceAll("\\", "/") : directory, windows);
  return ["rapid", ...words, ...(folder ? ["-C", folder] : [])].join(" ");
}

/** A word that every shell reads as `text`. Where shells differ, there is none. */
function quoted(text: string, windows: boolean): string | undefined {
  if (PLAIN.test(text)) return text;
  if (NEVER_QUOTED.test(text)) return undefined;
  if (!windows && !text.includes("'")) return `'${text}'`;
  return /["$`%]/.test(text) ? undefined : `"${text}"`;
}
