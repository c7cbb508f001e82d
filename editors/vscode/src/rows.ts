// The rows of the run view.

import * as path from "node:path";
import * as vscode from "vscode";
import { awaited, projectName } from "./projects";
import type { Approval, Finding, Gate, Status, Task, Tone } from "./protocol";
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

const ICONS: Record<Tone, vscode.ThemeIcon> = {
  good: icon("pass-filled", "testing.iconPassed"),
  warning: icon("warning", "list.warningForeground"),
  bad: icon("error", "testing.iconFailed"),
  waiting: icon("bell-dot", "list.warningForeground"),
  outdated: icon("history", "testing.iconUnset"),
  neutral: icon("circle-large-outline", "testing.iconUnset"),
};
const CURRENT = icon("arrow-circle-right", "charts.blue");
const RUNNING = icon("loading~spin");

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
  const { tasks, failing } = status.summary;
  const lists: Content[] = [
    {
      label: "Tasks",
      description: tasks && `${tasks} done`,
      children: status.tasks.map((task) => taskRow(status, task)),
    },
    {
      label: "Gates",
      description: failing,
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
  const { run, next, summary, error } = status;
  if (!next) {
    return new Row(status, "run", { label: summary.label, tooltip: error ?? "", icon: ICONS.bad });
  }
  const feedback = next.feedback.map(
    (label, index) => new Row(status, `feedback ${index}`, { label, icon: icon("comment") }),
  );
  const findings = next.findings.map((finding, index) => findingRow(status, finding, index));
  return new Row(status, "run", {
    label: run?.change ?? "No run",
    description: run ? (run.state === "active" ? next : run).label : "rapid start <change>",
    tooltip: next.instructions,
    icon: next.tone === "waiting" ? ICONS.waiting : icon("shield"),
    kind: awaited(status) && "waiting",
    children: [...feedback, ...findings],
  });
}

function findingRow(status: Status, finding: Finding, index: number): Row {
  return new Row(status, `finding ${index}`, {
    label: finding.message,
    description: [finding.path, finding.line].filter(Boolean).join(":"),
    icon: ICONS.bad,
    command: finding.path ? opening(status, finding.path, finding.line ?? 1) : undefined,
  });
}

function taskRow(status: Status, task: Task): Row {
  const current = status.next?.task?.id === task.id;
  return new Row(status, `task ${task.path}:${task.line}`, {
    label: `${task.id} ${task.title}`,
    icon: task.done ? ICONS.good : current ? CURRENT : ICONS.neutral,
    command: opening(status, task.path, task.line),
  });
}

function gateRow(status: Status, gate: Gate): Row {
  const problems = { title: "Show Problems", command: "workbench.actions.view.problems" };
  return new Row(status, `gate ${gate.name}`, {
    label: gate.name,
    description: gate.label,
    icon: gate.running ? RUNNING : ICONS[gate.tone],
    kind: "checkable",
    gate: gate.name,
    command: gate.findings > 0 ? problems : undefined,
  });
}

function approvalRow(status: Status, { kind, label, tone, reason }: Approval): Row {
  return new Row(status, `approval ${kind}`, {
    label: kind,
    description: joined(label, reason),
    icon: ICONS[tone],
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
