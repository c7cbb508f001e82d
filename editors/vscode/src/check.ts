// Running a project's gates when the person asks.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import {
  ExecuteCommandRequest,
  type LanguageClient,
  WorkDoneProgress,
} from "vscode-languageclient/node";
import type { Projects } from "./projects";
import { CHECK_COMMAND, type CheckReport, type CheckRequest } from "./protocol";
import type { Server } from "./server";
import { inert, sentences } from "./text";

export async function check(
  projects: Projects,
  server: Server,
  { directory, gate, signoff }: Partial<CheckRequest> = {},
): Promise<void> {
  if (!server.client || projects.all.length === 0) {
    void vscode.window.showInformationMessage("Rapid: there is no project here to check.");
    return;
  }
  directory ??= (await projects.choose(projects.all))?.directory;
  if (!directory) return;
  const unsaved = vscode.workspace.textDocuments.some(
    (document) => document.isDirty && projects.holding(document)?.directory === directory,
  );
  try {
    const report = await runWithProgress(server.client, { directory, gate, signoff });
    if (report) void showReport(report, unsaved);
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    void vscode.window.showErrorMessage(sentences(`Rapid could not run the checks. ${message}`));
  }
}

/** Gives nothing if the person cancels. */
function runWithProgress(
  client: LanguageClient,
  request: CheckRequest,
): Thenable<CheckReport | undefined> {
  const title = request.signoff ? "Rapid: signing off" : "Rapid: checking";
  const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
  return vscode.window.withProgress(options, async (progress, cancellation) => {
    const workDoneToken = randomUUID();
    const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, ({ message }) =>
      progress.report({ message: message && inert(message) }),
    );
    const params = { command: CHECK_COMMAND, arguments: [request], workDoneToken };
    try {
      return await client.sendRequest(ExecuteCommandRequest.type, params, cancellation);
    } catch (error) {
      if (!cancellation.isCancellationRequested) throw error;
    } finally {
      listener.dispose();
    }
  });
}

async function showReport({ passed, label }: CheckReport, unsaved: boolean): Promise<void> {
  const caveat = unsaved ? " Unsaved edits were not checked." : "";
  const message = inert(`Rapid: ${label}.${caveat}`);
  if (passed) {
    void vscode.window.showInformationMessage(message);
  } else if (await vscode.window.showWarningMessage(message, "Show Problems")) {
    await vscode.commands.executeCommand("workbench.actions.view.problems");
  }
}
