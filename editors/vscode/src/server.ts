// Starting and stopping rapid-lsp.

import * as vscode from "vscode";
import {
  LanguageClient,
  RevealOutputChannelOn,
  ShowMessageNotification,
  State,
} from "vscode-languageclient/node";
import { configuredServer, findServer } from "./discovery";
import type { Projects } from "./projects";
import { STATUS } from "./protocol";
import { inert, sentences } from "./text";

export type ServerState = "starting" | "running" | "missing" | "stopped";

const DOCUMENTS = [
  { scheme: "file", pattern: "**/openspec/**/*.{md,yaml}" },
  { scheme: "file", pattern: "**/rapid.toml" },
];

export class Server {
  /** Undefined until a project has been seen. */
  state: ServerState | undefined;
  client: LanguageClient | undefined;
  readonly log = vscode.window.createOutputChannel("Rapid", { log: true });
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private restarted = Promise.resolve();

  constructor(private readonly projects: Projects) {}

  /** Start the server afresh, after any restart that is under way. */
  restart(): Promise<void> {
    this.enter("starting");
    this.restarted = this.restarted.then(() => this.stop()).then(() => this.start());
    return this.restarted;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // The client logs its own failures, and ends a server that will not leave.
    await client?.dispose().catch(() => {});
  }

  private start(): void {
    const command = findServer();
    if (!command) {
      this.enter("missing");
      void offerHelp();
      return;
    }
    const client = new QuietClient(
      "rapid",
      "Rapid",
      { command },
      {
        documentSelector: DOCUMENTS,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationFailedHandler: () => false,
      },
    );
    client.onNotification(STATUS, (status) => {
      if (client === this.client) this.projects.update(status);
    });
    // The server's messages quote the project's files, and the default handler would link them.
    client.onNotification(ShowMessageNotification.type, async ({ message }) => {
      if (await vscode.window.showWarningMessage(sentences(message), "Show Run")) {
        await vscode.commands.executeCommand("rapid.showRun");
      }
    });
    client.onDidChangeState(({ newState }) => {
      if (client !== this.client) return;
      if (newState === State.Starting) this.enter("starting");
      else this.enter(newState === State.Running ? "running" : "stopped");
    });
    this.client = client;
    this.log.info(`Starting ${command}`);
    client.start().catch(() => {});
  }

  private enter(state: ServerState): void {
    this.state = state;
    // What a server said no longer holds once it cannot take it back.
    if (state !== "running") this.projects.clear();
    void vscode.commands.executeCommand("setContext", "rapid.server", state);
    this.changed.fire();
  }
}

/** A server that cannot start would raise a notification per attempt. The status bar says it once. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

async function offerHelp(): Promise<void> {
  const configured = configuredServer();
  const cause = configured
    ? `rapid.server.path is "${inert(configured)}", but no program is there.`
    : "rapid-lsp is not on PATH. Install Rapid, or say where rapid-lsp is.";
  const message = `Rapid cannot start: ${cause}`;
  const choice = await vscode.window.showErrorMessage(message, "Set Path", "How to Install");
  if (choice === "Set Path") {
    await vscode.commands.executeCommand("workbench.action.openSettings", "rapid.server.path");
  } else if (choice) {
    await vscode.commands.executeCommand("rapid.showRun");
  }
}
