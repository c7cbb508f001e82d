// Finding out whether Rapid is wanted in this window, and where its server is.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import which from "which";

const PROGRAM = "rapid-lsp";
const MARKERS = ["rapid.toml", "openspec/specs", "openspec/changes"];
const MARKER_FILES = "**/{rapid.toml,openspec/{specs,changes}/**/*.md}";

/** Call `found` whenever there is a sign of a project. Other windows are left alone. */
export function watchForProjects(found: () => void): vscode.Disposable {
  const lookAbove = (uri: vscode.Uri) => {
    if (uri.scheme === "file" && inProject(uri.fsPath)) found();
  };
  const lookInFolders = async () => {
    vscode.workspace.workspaceFolders?.forEach((folder) => lookAbove(folder.uri));
    const files = await vscode.workspace.findFiles(MARKER_FILES, "**/node_modules/**", 1);
    if (files.length > 0) found();
  };
  vscode.workspace.textDocuments.forEach((document) => lookAbove(document.uri));
  void lookInFolders();
  const watcher = vscode.workspace.createFileSystemWatcher(MARKER_FILES, false, true, true);
  return vscode.Disposable.from(
    watcher,
    watcher.onDidCreate(found),
    vscode.workspace.onDidChangeWorkspaceFolders(lookInFolders),
    vscode.workspace.onDidOpenTextDocument((document) => lookAbove(document.uri)),
  );
}

export function configuredServer(): string {
  return vscode.workspace.getConfiguration("rapid").get("server.path", "").trim();
}

export function findServer(): string | undefined {
  // An editor started from the desktop often lacks the folder that pipx and uv install to.
  const search = [process.env.PATH, path.join(homedir(), ".local", "bin")].join(path.delimiter);
  const program = expanded(configuredServer() || PROGRAM);
  return which.sync(program, { path: search, nothrow: true }) ?? undefined;
}

function expanded(program: string): string {
  if (program === path.basename(program)) return program;
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  const written = program
    .replace(/^~(?=[/\\])/, () => homedir())
    .replace("${workspaceFolder}", () => folder);
  return path.resolve(folder, written);
}

function inProject(place: string): boolean {
  const parent = path.dirname(place);
  const marked = MARKERS.some((marker) => existsSync(path.join(place, marker)));
  return marked || (parent !== place && inProject(parent));
}
