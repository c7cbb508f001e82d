import * as vscode from "vscode";
import { announceWaits, approve, type ApproveTarget } from "./approve";
import { check } from "./check";
import { watchForProjects } from "./discovery";
import { Projects } from "./projects";
import type { CheckRequest } from "./protocol";
import { RunView } from "./runView";
import { Server } from "./server";
import { showStatusBar } from "./statusBar";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const projects = new Projects();
  const server = (running = new Server(projects));
  const view = new RunView(projects);
  const { registerCommand } = vscode.commands;
  type Target = Partial<CheckRequest> | undefined;

  context.subscriptions.push(
    server.log,
    view,
    showStatusBar(projects, server),
    announceWaits(projects),
    registerCommand("rapid.showRun", (target: Target) => view.show(target?.directory)),
    registerCommand("rapid.check", (target: Target) => check(projects, server, target)),
    // A button above the view is given whichever row has the focus, and must ignore it.
    registerCommand("rapid.checkAll", () => check(projects, server)),
    registerCommand("rapid.signoff", () => check(projects, server, { signoff: true })),
    registerCommand("rapid.approve", (target?: ApproveTarget) => approve(projects, target)),
    registerCommand("rapid.restart", () => server.restart()),
    registerCommand("rapid.showLog", () => server.log.show()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (server.state && change.affectsConfiguration("rapid.server")) void server.restart();
    }),
    watchForProjects(() => {
      if (!server.state) void server.restart();
    }),
  );
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
