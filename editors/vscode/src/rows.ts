// The rows of the run view.

import * as path from "node:path";
import * as vscode from "vscode";
import { awaited, blocks, failing, gateState, projectName, step, tasksDone } from "./describe";
import type { Approval, Finding, Gate, Status, Task } from "./protocol";
import { inert, inertLines, joined } from "./text";

/** A row is also the argument of the commands on its buttons. */
export class Row extends vscode.TreeItem {
  readonly directory: string;
  readonly gate: string | undefined;
  readonly children: Row[];
  parent: Row | undefined;

  constructor({ directory }: Status, key: string, content: Content) {
    const { label, description = "", children = [] } = content;
    const { Expanded, None } = vscode.TreeItemCollapsibleState;
    super(inert(label), children.length > 0 ? Expanded : None);
    this.id = JSON.stringify([directory, key, children.length > 0]);
    this.description = inert(description);
    this.tooltip = inertLines(content.tooltip ?? joined(label, description));
    this.iconPath = content.icon;
    this.contextValue = content.kind;
    this.command = content.command;
    this.directory = directory;
    this.gate = content.gate;
    this.children = children;
    children.forEach((child) => (child.parent = this));
  }
}

interface Content {
  label: string;
  description?: string;
  tooltip?: string;
  icon?: vscode.ThemeIcon;
  /** Chooses the row's buttons, in package.json. */
  kind?: "checkable" | "waiting";
  gate?: string;
  command?: vscode.Command;
  children?: Row[];
}

const GOOD = icon("pass-filled", "testing.iconPassed");
const BAD = icon("error", "testing.iconFailed");
const WAITING = icon("bell-dot", "list.warningForeground");
const OUTDATED = icon("history", "testing.iconUnset");
const OPEN = icon("circle-large-outline", "testing.iconUnset");
const CURRENT = icon("arrow-circle-right", "charts.blue");
const APPROVAL_ICONS: Record<Approval["state"], vscode.ThemeIcon> = {
  approved: GOOD,
  pending: WAITING,
  lapsed: OUTDATED,
  rejected: BAD,
  upcoming: OPEN,
};

export function rows(statuses: Status[]): Row[] {
  if (statuses.length === 1) return statuses.flatMap(sections);
  return statuses.map(
    (status) =>
      new Row(status, "project", {
        label: projectName(status),
        description: path.dirname(vscode.workspace.asRelativePath(status.directory, false)),
        tooltip: status.directory,
        icon: icon("project"),
        children: sections(status),
      }),
  );
}

function sections(status: Status): Row[] {
  const failed = failing(status).length;
  const lists: Content[] = [
    {
      label: "Tasks",
      description: `${tasksDone(status)} done`,
      children: status.tasks.map((task) => taskRow(status, task)),
    },
    {
      label: "Gates",
      description: failed > 0 ? `${failed} failing` : "",
      kind: "checkable",
      children: status.gates.map((gate) => gateRow(status, gate)),
    },
    {
      label: "Approvals",
      children: status.approvals.map((approval) => approvalRow(status, approval)),
    },
  ];
  const filled = lists.filter((list) => list.children?.length);
  return [runRow(status), ...filled.map((list) => new Row(status, list.label, list))];
}

function runRow(status: Status): Row {
  const { run, next, error } = status;
  if (!next) {
    return new Row(status, "run", { label: "Status unavailable", tooltip: error ?? "", icon: BAD });
  }
  const feedback = next.feedback.map(
    (label, index) => new Row(status, `feedback ${index}`, { label, icon: icon("comment") }),
  );
  const findings = next.findings.map((finding, index) => findingRow(status, finding, index));
  return new Row(status, "run", {
    label: run?.change ?? "No run",
    description: run ? step(status) : "rapid start <change>",
    tooltip: next.instructions,
    icon: awaited(status) ? WAITING : icon("shield"),
    kind: awaited(status) && "waiting",
    children: [...feedback, ...findings],
  });
}

function findingRow(status: Status, finding: Finding, index: number): Row {
  return new Row(status, `finding ${index}`, {
    label: finding.message,
    description: [finding.path, finding.line].filter(Boolean).join(":"),
    icon: BAD,
    command: finding.path ? opening(status, finding.path, finding.line ?? 1) : undefined,
  });
}

function taskRow(status: Status, task: Task): Row {
  const current = status.next?.task?.id === task.id;
  return new Row(status, `task ${task.path}:${task.line}`, {
    label: `${task.id} ${task.title}`,
    icon: task.done ? GOOD : current ? CURRENT : OPEN,
    command: opening(status, task.path, task.line),
  });
}

function gateRow(status: Status, gate: Gate): Row {
  const problems = { title: "Show Problems", command: "workbench.actions.view.problems" };
  return new Row(status, `gate ${gate.name}`, {
    label: gate.name,
    description: gateState(gate),
    icon: gateIcon(gate),
    kind: "checkable",
    gate: gate.name,
    command: gate.findings > 0 ? problems : undefined,
  });
}

function gateIcon(gate: Gate): vscode.ThemeIcon {
  if (blocks(gate)) return gate.waived ? icon("circle-slash", "list.warningForeground") : BAD;
  if (gate.status !== "passed" && gate.status !== "known") return OPEN;
  return gate.stale ? OUTDATED : GOOD;
}

function approvalRow(status: Status, { kind, state, by, signed, reason }: Approval): Row {
  const decided = state === "approved" || state === "rejected";
  return new Row(status, `approval ${kind}`, {
    label: kind,
    description: joined(
      decided && by ? `${state} by ${by}` : state,
      decided && signed && "signed",
      reason,
    ),
    icon: awaited(status) === kind ? WAITING : APPROVAL_ICONS[state],
    kind: awaited(status) === kind ? "waiting" : undefined,
  });
}

function opening({ directory }: Status, file: string, line: number): vscode.Command {
  const selection = new vscode.Range(line - 1, 0, line - 1, 0);
  const uri = vscode.Uri.file(path.resolve(directory, file));
  return { title: "Open", command: "vscode.open", arguments: [uri, { selection }] };
}

function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
}
