// The rows of the review's two views: what to look at, and the changed files.

import * as vscode from "vscode";
import type { DiffTarget } from "./diffs";
import type { ChangedFile, Review, ReviewRow } from "./protocol";
import { joined } from "./text";
import { icon, ICONS, opening, type Row } from "./tree";

export interface SectionRow extends Row<SectionRow> {}

export interface FileRow extends Row<FileRow> {
  /** A folder has none. */
  file?: ChangedFile;
}

const SCHEME = "rapid-change";
// Beyond so many, folders and sections start closed, and VS Code draws only what is opened.
const MOST_OPEN_FILES = 100;
const MOST_OPEN_ROWS = 12;

export function sectionRows({ directory, sections, approve, reject }: Review): SectionRow[] {
  const row = (given: ReviewRow): SectionRow => ({
    id: given.id,
    label: given.label,
    description: given.description,
    tooltip: `${given.label}\n${given.description}`.trim(),
    icon: given.command ? icon("play") : isSent(given) ? icon("comment") : ICONS[given.tone],
    command: rowCommand(directory, given),
    children: given.children.map(row),
    collapsed: given.children.length > MOST_OPEN_ROWS,
  });
  const decisions = [
    ["rapid.approveReview", approve, "check"],
    ["rapid.rejectReview", reject, "request-changes"],
  ] as const;
  return [
    ...decisions.flatMap(([command, decision, name]) => {
      if (!decision) return [];
      const { label } = decision;
      const description = "in the terminal";
      return { id: command, label, description, icon: icon(name), command: { title: "", command } };
    }),
    ...sections.map(row),
  ];
}

export function fileRows({ directory, files }: Review): FileRow[] {
  const collapsed = files.length > MOST_OPEN_FILES;
  const below = (folder: string, inside: ChangedFile[]): FileRow[] => {
    const groups = new Map<string, ChangedFile[]>();
    for (const file of inside) {
      const name = file.path.slice(0, file.path.indexOf("/", folder.length) + 1);
      const key = name || `\0${file.id}`;
      if (!groups.get(key)?.push(file)) groups.set(key, [file]);
    }
    return [...groups].map(([key, group]) => {
      if (!key.endsWith("/")) return fileRow(directory, group[0]!);
      const children = below(key, group);
      const name = key.slice(folder.length, -1);
      const [only] = children;
      if (children.length === 1 && only?.children) {
        return { ...only, label: `${name}/${only.label}` };
      }
      const tone = group.some((file) => file.tone === "warning") ? ICONS.warning : undefined;
      return {
        id: JSON.stringify([directory, key]),
        label: name,
        description: collapsed ? `${group.length}` : "",
        tooltip: key,
        icon: tone ?? icon("folder"),
        checked: group.every(({ viewed }) => viewed),
        children,
        collapsed,
      };
    });
  };
  return below("", files);
}

/** Gives each file its letter. Colour is kept for flags, so that they stand out. */
export function decorateChanges(): vscode.Disposable {
  return vscode.window.registerFileDecorationProvider({
    provideFileDecoration: ({ scheme, query: change, fragment: tone }) => {
      if (scheme !== SCHEME) return undefined;
      const color = tone === "warning" ? ICONS.warning.color : undefined;
      return { badge: change.charAt(0).toUpperCase(), tooltip: change, color };
    },
  });
}

function fileRow(directory: string, file: ChangedFile): FileRow {
  const { id, label, description, tone } = file;
  return {
    id: JSON.stringify([directory, id]),
    label,
    description,
    tooltip: joined(file.path, description),
    icon: tone === "neutral" || tone === "good" ? vscode.ThemeIcon.File : ICONS[tone],
    resource: vscode.Uri.from({
      scheme: SCHEME,
      path: `/${file.path}`,
      query: file.change,
      fragment: tone,
    }),
    kind: file.change === "deleted" ? undefined : "file",
    checked: file.viewed,
    command: openingDiff({ directory, file: id }),
    file,
  };
}

/** The usual empty circle would look like something that is still to do. */
function isSent({ id, comment, tone }: ReviewRow): boolean {
  return tone === "neutral" && (id === "comments" || comment !== null);
}

function rowCommand(directory: string, row: ReviewRow): vscode.Command | undefined {
  const { command, file, location } = row;
  const line = location?.range.start.line;
  if (file) return openingDiff({ directory, file, line: line === undefined ? line : line + 1 });
  if (!location) return command ?? undefined;
  return opening(vscode.Uri.parse(location.uri), new vscode.Range(line!, 0, line!, 0));
}

function openingDiff(target: DiffTarget): vscode.Command {
  return { title: "Open Changes", command: "rapid.openDiff", arguments: [target] };
}
