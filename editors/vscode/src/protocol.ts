// What rapid-lsp adds to the language server protocol.

import { NotificationType } from "vscode-languageclient/node";

export const STATUS = new NotificationType<Status | Removal>("rapid/status");
export const CHECK_COMMAND = "rapid.server.check";
export const APPROVALS = ["spec", "final", "policy", "protected"] as const;

export type ApprovalKind = (typeof APPROVALS)[number];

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

export interface CheckRequest {
  directory: string;
  gate?: string;
  signoff?: boolean;
}

export interface CheckReport {
  passed: boolean;
  label: string;
}
