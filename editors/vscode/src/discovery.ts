// Finding out whether Rapid is wanted in this window, and where its server is.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import which from "which";

const PROGRAM = "rapid-lsp";
const MARKERS = ["rapid.toml", "openspec/specs", "openspec/changes"];
// VS Code's globs cannot nest braces.
const MARKER_FILES = "{**/rapid.toml,**/openspec/specs/**/*.md,**/openspec/changes/**/*.md}";

/** Call `found` whenever there is a sign of a project. Other windows are left alone. */
export function watchForProjects(found: () => void): vscode.Disposable {
  const lookAbove = (uri: vscode.Uri) => {
    if (uri.scheme === "file" && foldersUp(uri.fsPath).some(isProject)) found();
  };
  let watchers: vscode.Disposable[] = [];
  const unwatch = () => watchers.forEach((watcher) => watcher.dispose());
  const lookInFolders = async () => {
    const folders = vscode.workspace.workspaceFolders?.map(({ uri }) => uri) ?? [];
    unwatch();
    watchers = [MARKER_FILES, ...folders.flatMap(configsAbove)].map((pattern) => {
      const watcher = vscode.workspace.createFileSystemWatcher(pattern, false, true, true);
      watcher.onDidCreate(found);
      return watcher;
    });
    folders.forEach(lookAbove);
    const files = await vscode.workspace.findFiles(MARKER_FILES, "**/node_modules/**", 1);
    if (files.length > 0) found();
  };
  vscode.workspace.textDocuments.forEach((document) => lookAbove(document.uri));
  void lookInFolders();
  return vscode.Disposable.from(
    { dispose: unwatch },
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

/** Where `rapid init` may write, above a folder and within its repository. */
function configsAbove(folder: vscode.Uri): vscode.RelativePattern[] {
  const places = foldersUp(folder.fsPath);
  const top = places.findIndex((place) => existsSync(path.join(place, ".git")));
  return places.slice(1, top + 1).map((place) => new vscode.RelativePattern(place, "rapid.toml"));
}

function isProject(folder: string): boolean {
  return MARKERS.some((marker) => existsSync(path.join(folder, marker)));
}

function foldersUp(place: string): string[] {
  const parent = path.dirname(place);
  return parent === place ? [place] : [place, ...foldersUp(parent)];
}
