// What rapid-lsp adds to the language server protocol.

import { type Command, type Location, NotificationType } from "vscode-languageclient/node";

export const STATUS = new NotificationType<Status | Removal>("rapid/status");
export const REVIEW = new NotificationType<Review>("rapid/review");

/** Each `rapid.server.*` command: its argument beside `directory`, and its result. */
export interface Commands {
  check: [{ gate?: string; signoff?: boolean }, { passed: boolean; label: string }];
  probe: [object, Labelled];
  diff: [{ file: string }, Diff];
  compare: [{ against: string }, null];
  markViewed: [{ files: Pick<ChangedFile, "id" | "version">[]; viewed: boolean }, null];
  comment: [NewComment, { id: string }];
  editComment: [{ id: string; text: string }, null];
}

export type Argument<Name extends keyof Commands> = Commands[Name][0] & { directory: string };
export type Result<Name extends keyof Commands> = Commands[Name][1];

export type Tone = "good" | "warning" | "bad" | "waiting" | "outdated" | "neutral";

/** The server words every state. The extension only chooses an icon for its tone. */
export interface Labelled {
  label: string;
  tone: Tone;
}

export interface Status {
  directory: string;
  error: string | null;
  run: Run | null;
  tasks: Task[];
  gates: Gate[];
  approvals: Approval[];
  next: Action | null;
  summary: Labelled & { tasks: string; failing: string };
}

export interface Removal {
  directory: string;
  removed: true;
}

export interface Run extends Labelled {
  id: string;
  change: string;
  state: "active" | "finished" | "aborted";
}

export interface Task {
  id: string;
  title: string;
  done: boolean;
  path: string;
  line: number;
}

export interface Gate extends Labelled {
  name: string;
  findings: number;
  running: boolean;
}

export interface Approval extends Labelled {
  kind: string;
  reason: string | null;
}

export interface Action extends Labelled {
  kind: string;
  instructions: string;
  task: Task | null;
  approval: string | null;
  findings: Finding[];
  feedback: string[];
}

export interface Finding {
  path: string | null;
  line: number | null;
  message: string;
}

export interface Review extends Labelled {
  directory: string;
  comparisons: { id: string; label: string; current: boolean }[];
  files: ChangedFile[];
  sections: ReviewRow[];
  comments: LineComment[];
  approve: Decision | null;
  reject: Decision | null;
}

export interface ChangedFile extends Labelled {
  id: string;
  path: string;
  uri: string;
  change: "added" | "modified" | "deleted" | "renamed";
  description: string;
  viewed: boolean;
  version: string;
}

export interface ReviewRow extends Labelled {
  id: string;
  description: string;
  location: Location | null;
  file: string | null;
  comment: string | null;
  command: Command | null;
  children: ReviewRow[];
}

export type Side = "before" | "after";

export interface Diff extends Record<Side, { uri: string | null; text: string | null }> {
  title: string;
  line: number;
}

export interface NewComment {
  file: string;
  side: Side;
  line: number;
  endLine: number;
  text: string;
  quote?: string;
}

export interface LineComment extends NewComment, Labelled {
  id: string;
  uri: string;
  draft: boolean;
}

export interface Decision {
  label: string;
  /** The words to type after `rapid`. */
  arguments: string[];
}
