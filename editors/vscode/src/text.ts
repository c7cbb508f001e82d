// Keeping other people's text inert.

// Controls, line separators, direction overrides, and zero-width and tag characters.
const ACTIVE =
  /[\p{Cc}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/** One line that VS Code shows as it is: no `$(icon)`, no `[link](command:…)`, nothing hidden. */
export function inert(text: string): string {
  return text
    .replace(/[\t\r\n]+/g, " ")
    .replace(ACTIVE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)
    .replace(/([$\]])\(/g, "$1\u200b(");
}

/** Like `inert`, for a tooltip, where lines may stay apart. */
export function inertLines(text: string): string {
  return text.split(/\r?\n/).map(inert).join("\n");
}

/** An error's cause and remedy, which come as lines, on one inert line. */
export function sentences(error: string): string {
  return inert(error.trim().replace(/(?<![.?!:\s])\n/g, ".\n"));
}

/** An error may quote the project's files. */
export function errorText(error: unknown): string {
  return sentences(error instanceof Error ? error.message : String(error));
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The parts that are there, as one phrase. */
export function joined(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
