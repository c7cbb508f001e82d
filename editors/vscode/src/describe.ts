// A project's status in words.

import * as path from "node:path";
import { APPROVALS, type ApprovalKind, type Gate, type Status } from "./protocol";
import { counted, joined } from "./text";

const STEPS: Record<string, string> = {
  start: "no run",
  address_feedback: "addressing your feedback",
  author_spec: "writing the spec",
  reproduce: "reproducing the bug",
  signoff: "ready for sign-off",
  fix: "fixing sign-off failures",
  finish: "ready to finish",
};

const SUBJECTS: Record<ApprovalKind, string> = {
  spec: "the spec",
  final: "the code",
  policy: "a change of policy",
  protected: "a change to protected files",
};

/** The approval that the run is waiting for, if it is one that this extension knows. */
export function awaited({ next }: Status): ApprovalKind | undefined {
  return next?.kind === "await_approval" ? approvalKind(next.approval) : undefined;
}

export function approvalKind(name: unknown): ApprovalKind | undefined {
  return APPROVALS.find((kind) => kind === name);
}

export function subject(kind: ApprovalKind): string {
  return SUBJECTS[kind];
}

export function projectName(status: Status): string {
  return path.basename(status.directory);
}

/** Where the run stands, in a few words. */
export function step(status: Status): string {
  const { run, next } = status;
  const approval = awaited(status);
  if (!next) return "status unavailable";
  if (approval) return `approve ${subject(approval)}`;
  if (run && run.state !== "active") return joined(run.state, run.verdict);
  if (next.kind === "implement_task" && next.task) return `task ${next.task.id}`;
  return STEPS[next.kind] ?? next.kind;
}

export function tasksDone({ tasks }: Status): string {
  return `${tasks.filter((task) => task.done).length}/${tasks.length}`;
}

export function blocks(gate: { status: string }): boolean {
  return ["failed", "unavailable", "timeout"].includes(gate.status);
}

export function failing({ gates }: Status): Gate[] {
  return gates.filter((gate) => blocks(gate) && !gate.waived);
}

export function gateState(gate: Gate): string {
  return joined(
    gate.status.replace("_", " ") + (gate.stale && !blocks(gate) ? " earlier" : ""),
    gate.findings > 0 && counted(gate.findings, "finding"),
    gate.known > 0 && `${gate.known} known`,
    gate.waived && "waived",
  );
}
