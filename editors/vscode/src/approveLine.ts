// The line that is typed into the person's terminal.

import type { ApprovalKind } from "./protocol";

const PLAIN = /^[\w./:-]+$/;
// PowerShell also ends a string at a typographic quote.
const NEVER_QUOTED = /[\p{C}\u2018-\u201e\u2028\u2029\\!]/u;

/** For a terminal that starts in `directory`. */
export function approveLine(kind: ApprovalKind, directory: string, windows: boolean): string {
  const word = quoted(windows ? directory.replaceAll("\\", "/") : directory, windows);
  return word ? `rapid approve ${kind} -C ${word}` : `rapid approve ${kind}`;
}

/** A word that every shell reads as `text`. Where shells differ, there is none. */
function quoted(text: string, windows: boolean): string | undefined {
  if (PLAIN.test(text)) return text;
  if (NEVER_QUOTED.test(text)) return undefined;
  if (!windows && !text.includes("'")) return `'${text}'`;
  return /["$`%]/.test(text) ? undefined : `"${text}"`;
}
