// The latest status of each project, and which of them the person means.

import { realpathSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Removal, Status } from "./protocol";
import { inert } from "./text";

export class Projects {
  private readonly statuses = new Map<string, Status>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  get all(): Status[] {
    return [...this.statuses.values()].sort((a, b) => a.directory.localeCompare(b.directory));
  }

  get(directory: string): Status | undefined {
    return this.statuses.get(directory);
  }

  /** What to call a project's run: its change, and its folder too if it may be one of several. */
  name(status: Status): string {
    const [only, ...others] = vscode.workspace.workspaceFolders ?? [];
    const isWhole = only && !others.length && contains(status.directory, resolved(only.uri.fsPath));
    const parts = [(this.statuses.size > 1 || !isWhole) && projectName(status), status.run?.change];
    return parts.filter(Boolean).join("/") || "Rapid";
  }

  update(status: Status | Removal): void {
    if ("removed" in status) this.statuses.delete(status.directory);
    else this.statuses.set(status.directory, status);
    this.changed.fire();
  }

  clear(): void {
    this.statuses.clear();
    this.changed.fire();
  }

  /** The innermost project that holds this document. */
  holding(document: vscode.TextDocument | undefined): Status | undefined {
    if (document?.uri.scheme !== "file") return undefined;
    const file = resolved(document.uri.fsPath);
    return this.all.findLast(({ directory }) => contains(directory, file));
  }

  /** A run that waits for the person comes before the project they are editing. */
  get mostRelevant(): Status | undefined {
    const current = this.holding(vscode.window.activeTextEditor?.document);
    const all = current ? [current, ...this.all] : this.all;
    return all.find(awaited) ?? current ?? all.find(({ run }) => run?.state === "active") ?? all[0];
  }

  /** The candidate that is being edited, or the only one, or the one the person picks. */
  async choose(candidates: Status[]): Promise<Status | undefined> {
    const current = this.holding(vscode.window.activeTextEditor?.document);
    if (current && candidates.includes(current)) return current;
    return this.ask(candidates);
  }

  async ask(candidates: Status[]): Promise<Status | undefined> {
    if (candidates.length < 2) return candidates[0];
    const items = candidates.map((status) => ({
      label: inert(projectName(status)),
      description: inert(status.summary.label),
      detail: inert(status.directory),
      status,
    }));
    return (await vscode.window.showQuickPick(items, { placeHolder: "Which project?" }))?.status;
  }
}

export function projectName(status: Status): string {
  return path.basename(status.directory);
}

/** The approval that the run is waiting for. */
export function awaited({ next }: Status): string | undefined {
  return (next?.kind === "await_approval" && next.approval) || undefined;
}

/** A file's path with its links followed, as the server gives a project's. */
export function resolved(file: string): string {
  try {
    return realpathSync.native(file);
  } catch {
    return file; // It has been deleted, or was never saved.
  }
}

export function contains(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}
