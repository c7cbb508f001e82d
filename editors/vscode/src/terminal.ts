// Typing a command into a new terminal, and leaving Enter to the person.

import * as path from "node:path";
import * as vscode from "vscode";
import { approveLine } from "./approveLine";
import { findServer } from "./discovery";

const PROMPT_WAIT_MS = 2000;

/** The last terminal that was opened here, until something runs in it. */
let unused: vscode.Terminal | undefined;

/** Always in a new terminal: an old one may hold an agent, or a prompt that is still open. */
export async function typeCommand(words: string[], directory: string): Promise<void> {
  const line = approveLine(words, directory, process.platform === "win32");
  // Without the shell's integration there is no telling whether something runs in it.
  if (unused?.shellIntegration) unused.dispose();
  const terminal = (unused = vscode.window.createTerminal({
    name: "Rapid",
    iconPath: new vscode.ThemeIcon("shield"),
    cwd: vscode.Uri.file(directory),
    env: withRapidOnPath(),
    isTransient: true,
    // In the panel, the top of the approval screen and its warnings would scroll out of sight.
    location: vscode.TerminalLocation.Editor,
    // Extensions that activate an environment skip such a terminal. Their Enter would run our line.
    hideFromUser: true,
  }));
  terminal.show();
  await prompt(terminal);
  if (terminal.exitStatus) return;
  terminal.show(); // It could not take the focus before it was drawn.
  terminal.sendText(line, false);
}

export function watchTerminals(): vscode.Disposable {
  const forget = (terminal: vscode.Terminal) => {
    if (terminal === unused) unused = undefined;
  };
  return vscode.Disposable.from(
    vscode.window.onDidStartTerminalShellExecution(({ terminal }) => forget(terminal)),
    vscode.window.onDidCloseTerminal(forget),
  );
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
    void terminal.processId.then(() => setTimeout(done, PROMPT_WAIT_MS), done);
  });
}
