// What rapid-lsp adds to the language server protocol.

import { NotificationType } from "vscode-languageclient/node";

export const STATUS = new NotificationType<Status | Removal>("rapid/status");
export const CHECK_COMMAND = "rapid.server.check";
export const APPROVALS = ["spec", "final", "policy", "protected"] as const;

export type ApprovalKind = (typeof APPROVALS)[number];

export interface Status {
  directory: string;
  error: string | null;
  run: Run | null;
  tasks: Task[];
  gates: Gate[];
  approvals: Approval[];
  next: Action | null;
}

export interface Removal {
  directory: string;
  removed: true;
}

export interface Run {
  id: string;
  change: string;
  mode: string;
  state: "active" | "finished" | "aborted";
  verdict: string | null;
}

export interface Task {
  id: string;
  title: string;
  done: boolean;
  path: string;
  line: number;
}

export interface Gate {
  name: string;
  status: string;
  stale: boolean;
  findings: number;
  known: number;
  waived: boolean;
}

export interface Approval {
  kind: string;
  state: "approved" | "pending" | "lapsed" | "rejected" | "upcoming";
  by: string | null;
  signed: boolean;
  reason: string | null;
}

export interface Action {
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
  gates: { name: string; status: string }[];
}
