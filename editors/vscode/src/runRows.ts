// The rows of the run view.

import * as path from "node:path";
import * as vscode from "vscode";
import { awaited, projectName } from "./projects";
import type { Approval, Finding, Gate, Status, Task } from "./protocol";
import { joined } from "./text";
import { icon, ICONS, opening, type Row } from "./tree";

/** What a row's buttons act on. */
export interface RunRow extends Row<RunRow> {
  directory: string;
  gate?: string;
  /** Chooses the row's buttons, in package.json. */
  kind?: "checkable" | "waiting";
}

const CURRENT = icon("arrow-circle-right", "charts.blue");
const RUNNING = icon("loading~spin");

export function runRows(statuses: Status[]): RunRow[] {
  if (statuses.length === 1) return statuses.flatMap(sections);
  return statuses.map((status) => {
    const parent = path.dirname(vscode.workspace.asRelativePath(status.directory, false));
    return row(status, "project", {
      label: projectName(status),
      description: parent === "." ? "" : parent,
      tooltip: status.directory,
      icon: icon("project"),
      children: sections(status),
    });
  });
}

function sections(status: Status): RunRow[] {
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
  return [runRow(status), ...filled.map((list) => row(status, list.label, list))];
}

function runRow(status: Status): RunRow {
  const { run, next, summary, error } = status;
  if (!next) {
    return row(status, "run", { label: summary.label, tooltip: error ?? "", icon: ICONS.bad });
  }
  const feedback = next.feedback.map((label, index) =>
    row(status, `feedback ${index}`, { label, icon: icon("comment") }),
  );
  const findings = next.findings.map((finding, index) => findingRow(status, finding, index));
  const step = next.kind === "start" ? "rapid start <change>" : next.label;
  return row(status, "run", {
    label: run?.change ?? "No run",
    description: run && run.state !== "active" ? run.label : step,
    tooltip: next.instructions,
    icon: next.tone === "waiting" ? ICONS.waiting : icon("shield"),
    kind: awaited(status) ? "waiting" : undefined,
    children: [...feedback, ...findings],
  });
}

function findingRow(status: Status, finding: Finding, index: number): RunRow {
  return row(status, `finding ${index}`, {
    label: finding.message,
    description: [finding.path, finding.line].filter(Boolean).join(":"),
    icon: ICONS.bad,
    command: finding.path ? openingLine(status, finding.path, finding.line ?? 1) : undefined,
  });
}

function taskRow(status: Status, task: Task): RunRow {
  const current = status.next?.task?.id === task.id;
  return row(status, `task ${task.path}:${task.line}`, {
    label: `${task.id} ${task.title}`,
    icon: task.done ? ICONS.good : current ? CURRENT : ICONS.neutral,
    command: openingLine(status, task.path, task.line),
  });
}

function gateRow(status: Status, gate: Gate): RunRow {
  const problems = { title: "Show Problems", command: "workbench.actions.view.problems" };
  return row(status, `gate ${gate.name}`, {
    label: gate.name,
    description: gate.label,
    icon: gate.running ? RUNNING : ICONS[gate.tone],
    kind: "checkable",
    gate: gate.name,
    command: gate.findings > 0 ? problems : undefined,
  });
}

function approvalRow(status: Status, { kind, label, tone, reason }: Approval): RunRow {
  return row(status, `approval ${kind}`, {
    label: kind,
    description: joined(label, reason),
    icon: ICONS[tone],
    kind: awaited(status) === kind ? "waiting" : undefined,
  });
}

function openingLine({ directory }: Status, file: string, line: number): vscode.Command {
  const uri = vscode.Uri.file(path.resolve(directory, file));
  return opening(uri, new vscode.Range(line - 1, 0, line - 1, 0));
}

type Content = Omit<RunRow, "id" | "directory">;

function row({ directory }: Status, key: string, content: Content): RunRow {
  return { id: JSON.stringify([directory, key]), directory, ...content };
}
