// Handing the person the command that approves or rejects. Nothing here decides.

import * as vscode from "vscode";
import { activeDiff } from "./diffs";
import { awaited, contains, type Projects, resolved } from "./projects";
import type { Reviews } from "./reviews";
import { typeCommand } from "./terminal";
import { counted, inert } from "./text";

let busy = false;

/** Without a `directory`, it is for the diff in front, a run that waits, or the work under review. */
export async function decide(
  projects: Projects,
  reviews: Reviews,
  decision: "approve" | "reject",
  directory?: string,
): Promise<void> {
  if (busy) return; // The second half of a double click.
  busy = true;
  try {
    const waiting = projects.all.filter(awaited);
    directory ??= activeDiff()?.directory;
    directory ??= waiting.length
      ? (await projects.choose(waiting))?.directory
      : (reviews.current ?? projects.mostRelevant)?.directory;
    const status = directory ? projects.get(directory) : undefined;
    if (!status) return;
    const kind = decision === "approve" && awaited(status);
    const words = kind ? ["approve", kind] : reviews.get(status.directory)?.[decision]?.arguments;
    if (status.error) await vscode.commands.executeCommand("rapid.showRun", status);
    else if (!words) void vscode.window.showInformationMessage(`Rapid: nothing to ${decision}.`);
    else if (decision === "reject" || (await settleUnsaved(reviews, status.directory))) {
      await typeCommand(words, status.directory);
    }
  } finally {
    busy = false;
  }
}

/** An approval is of the files on disk, which an unsaved editor hides. False to give up. */
async function settleUnsaved(reviews: Reviews, directory: string): Promise<boolean> {
  const unsaved = vscode.workspace.textDocuments.filter(
    ({ isDirty, uri }) =>
      isDirty &&
      uri.scheme === "file" &&
      (contains(directory, resolved(uri.fsPath)) || reviews.fileAt(uri, directory)),
  );
  if (unsaved.length === 0) return true;
  const names = unsaved.slice(0, 10).map(({ uri }) => inert(vscode.workspace.asRelativePath(uri)));
  const detail = `You would approve what is on disk, and saving afterwards would undo that.\n\n${names.join("\n")}`;
  const choice = await vscode.window.showWarningMessage(
    `Unsaved edits in ${counted(unsaved.length, "file")}`,
    { modal: true, detail },
    "Save First",
    "Go On Without Saving",
  );
  if (choice !== "Save First") return choice !== undefined;
  return (await Promise.all(unsaved.map((document) => document.save()))).every(Boolean);
}
