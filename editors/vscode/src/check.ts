// Running a project's gates when the person asks.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import {
  ExecuteCommandRequest,
  type LanguageClient,
  WorkDoneProgress,
} from "vscode-languageclient/node";
import { blocks } from "./describe";
import type { Projects } from "./projects";
import { CHECK_COMMAND, type CheckReport, type CheckRequest } from "./protocol";
import type { Server } from "./server";
import { inert, inertLines } from "./text";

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
    if (report) void showReport(report, unsaved, server.log);
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    void vscode.window.showErrorMessage(inert(`Rapid could not run the checks. ${message}`));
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

async function showReport(
  report: CheckReport,
  unsaved: boolean,
  log: vscode.LogOutputChannel,
): Promise<void> {
  const caveat = unsaved ? " Unsaved edits were not checked." : "";
  const named = (gates: CheckReport["gates"]) =>
    inert(`Rapid: ${gates.map((gate) => `${gate.name} ${gate.status}`).join(", ")}.${caveat}`);
  if (report.passed) {
    void vscode.window.showInformationMessage(named(report.gates));
    return;
  }
  const failed = report.gates.filter(blocks);
  for (const gate of failed) log.warn(inertLines(details(gate)));
  const placed = failed.some((gate) => gate.findings.some((finding) => finding.path));
  const choices = placed ? ["Show Problems", "Show Output"] : ["Show Output"];
  const choice = await vscode.window.showWarningMessage(named(failed), ...choices);
  if (choice === "Show Output") log.show();
  else if (choice) await vscode.commands.executeCommand("workbench.actions.view.problems");
}

function details({ name, status, findings, note }: CheckReport["gates"][number]): string {
  const lines = findings.map(({ path, line, rule, message }) =>
    `${[path, line].filter(Boolean).join(":")} ${rule} ${message}`.trim(),
  );
  return [`${name} ${status}`, ...lines, note].filter(Boolean).join("\n");
}
