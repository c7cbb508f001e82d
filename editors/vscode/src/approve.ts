// Calling the person when a run waits, and handing them the command. Nothing here approves.

import * as path from "node:path";
import * as vscode from "vscode";
import { approveLine } from "./approveLine";
import { findServer } from "./discovery";
import { approvalKind, awaited, type Projects } from "./projects";
import type { ApprovalKind, Status } from "./protocol";
import { inert } from "./text";

export interface ApproveTarget {
  directory?: string;
  approval?: unknown;
}

const PROMPT_WAIT_MS = 2000;

export async function approve(projects: Projects, target: ApproveTarget = {}): Promise<void> {
  const waiting = projects.all.filter(awaited);
  const status = target.directory ? projects.get(target.directory) : await projects.choose(waiting);
  const kind = status && (approvalKind(target.approval) ?? awaited(status));
  if (status && kind) await typeCommand(kind, status.directory);
  else if (status || waiting.length === 0) {
    void vscode.window.showInformationMessage("Rapid: nothing is waiting for your approval.");
  }
}

/** Announce each wait once, however often the status changes while it lasts. */
export function announceWaits(projects: Projects): vscode.Disposable {
  const announced = new Map<string, string | undefined>();
  return projects.onDidChange(() => {
    for (const status of projects.all) {
      const kind = awaited(status);
      const wait = kind && `${status.run?.id} ${kind}`;
      if (kind && announced.get(status.directory) !== wait) void announce(projects, status, kind);
      announced.set(status.directory, wait);
    }
  });
}

async function announce(projects: Projects, status: Status, kind: ApprovalKind): Promise<void> {
  if (!vscode.workspace.getConfiguration("rapid").get("notifyWhenWaiting")) return;
  const choice = await vscode.window.showInformationMessage(
    inert(`${projects.name(status)} is waiting for your ${kind} approval.`),
    "Approve in Terminal",
    "Show Run",
  );
  if (!choice) return;
  // The notification can outlast the wait, so the command looks again at what is pending.
  const command = choice === "Show Run" ? "rapid.showRun" : "rapid.approve";
  await vscode.commands.executeCommand(command, { directory: status.directory });
}

/** Always in a new terminal: an old one may hold an agent, or a prompt that is still open. */
async function typeCommand(kind: ApprovalKind, directory: string): Promise<void> {
  const terminal = vscode.window.createTerminal({
    name: "Rapid",
    iconPath: new vscode.ThemeIcon("shield"),
    cwd: vscode.Uri.file(directory),
    env: withRapidOnPath(),
    isTransient: true,
    // In the panel, the top of the approval screen and its warnings would scroll out of sight.
    location: vscode.TerminalLocation.Editor,
    // Extensions that activate an environment skip such a terminal. Their Enter would run our line.
    hideFromUser: true,
  });
  terminal.show();
  await prompt(terminal);
  if (terminal.exitStatus) return;
  terminal.show(); // It could not take the focus before it was drawn.
  terminal.sendText(approveLine(kind, directory, process.platform === "win32"), false);
}

/** `rapid` is installed beside the server, which need not be on PATH. */
function withRapidOnPath(): Record<string, string> {
  const server = findServer();
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  if (!server || folders.includes(path.dirname(server))) return {};
  return { PATH: [path.dirname(server), ...folders].join(path.delimiter) };
}

/** Text sent before the shell is ready is echoed twice, or lost. Not every shell says when it is. */
function prompt(terminal: vscode.Terminal): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      listener.dispose();
      resolve();
    };
    const listener = vscode.window.onDidChangeTerminalShellIntegration((event) => {
      if (event.terminal === terminal) done();
    });
    setTimeout(done, PROMPT_WAIT_MS);
  });
}
