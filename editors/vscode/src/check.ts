// Running a project's gates, or the probe, when the person asks.

import * as vscode from "vscode";
import type { Projects } from "./projects";
import type { Argument, Result } from "./protocol";
import type { Server } from "./server";
import { inert } from "./text";

type Name = "check" | "probe";

export async function check(
  projects: Projects,
  server: Server,
  name: Name,
  { directory, gate, signoff }: Partial<Argument<"check">> = {},
): Promise<void> {
  directory ??= (await projects.choose(projects.all))?.directory;
  if (!directory) return;
  const unsaved = vscode.workspace.textDocuments.some(
    (document) => document.isDirty && projects.holding(document)?.directory === directory,
  );
  const doing: string = name === "probe" ? "probing" : signoff ? "signing off" : "checking";
  const argument = { directory, gate, signoff };
  const location = vscode.ProgressLocation.Notification;
  await vscode.window.withProgress(
    { title: "Rapid", location, cancellable: true },
    async (progress, cancellation) => {
      const report = (message = doing) => progress.report({ message: inert(message) });
      report();
      try {
        void showResult(await server.request(name, argument, report, cancellation), unsaved);
      } catch (error) {
        if (!cancellation.isCancellationRequested) throw error;
      }
    },
  );
}

async function showResult(result: Result<Name>, unsaved: boolean): Promise<void> {
  const caveat = unsaved ? " Unsaved edits were not checked." : "";
  const message = inert(`Rapid: ${result.label.replace(/\.$/, "")}.${caveat}`);
  if ("passed" in result ? result.passed : result.tone === "good") {
    void vscode.window.showInformationMessage(message);
  } else if (await vscode.window.showWarningMessage(message, "Show Problems")) {
    await vscode.commands.executeCommand("workbench.actions.view.problems");
  }
}
