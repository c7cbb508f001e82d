// Starting and stopping rapid-lsp.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import {
  ExecuteCommandRequest,
  LanguageClient,
  RevealOutputChannelOn,
  ShowMessageNotification,
  State,
  WorkDoneProgress,
} from "vscode-languageclient/node";
import { findServer } from "./discovery";
import type { Projects } from "./projects";
import { type Argument, type Commands, type Result, REVIEW, type Review, STATUS } from "./protocol";
import { sentences } from "./text";

export type ServerState = "starting" | "running" | "missing" | "stopped";

const DOCUMENTS = [
  { scheme: "file", pattern: "**/openspec/**/*.{md,yaml}" },
  { scheme: "file", pattern: "**/rapid.toml" },
];

export class Server {
  /** Undefined until a project has been seen. */
  state: ServerState | undefined;
  private client: LanguageClient | undefined;
  readonly log = vscode.window.createOutputChannel("Rapid", { log: true });
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly reviewed = new vscode.EventEmitter<Review>();
  readonly onReview = this.reviewed.event;
  private restarted = Promise.resolve();

  constructor(private readonly projects: Projects) {}

  /** Start the server, unless that has been tried. */
  wake(): void {
    if (!this.state) void this.restart();
  }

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

  /** Run one of the server's commands. */
  async request<Name extends keyof Commands>(
    name: Name,
    argument: Argument<Name>,
    report: (message?: string) => void = () => {},
    cancellation?: vscode.CancellationToken,
  ): Promise<Result<Name>> {
    const { client } = this;
    if (!client || this.state !== "running") throw new Error("Its server is not running.");
    const workDoneToken = randomUUID();
    const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, ({ message }) =>
      report(message),
    );
    const params = { command: `rapid.server.${name}`, arguments: [argument], workDoneToken };
    try {
      return await client.sendRequest(ExecuteCommandRequest.type, params, cancellation);
    } finally {
      listener.dispose();
    }
  }

  private start(): void {
    const command = findServer();
    if (!command) {
      this.enter("missing");
      return;
    }
    const client = new QuietClient(
      "rapid",
      "Rapid",
      { command },
      {
        documentSelector: DOCUMENTS,
        initializationOptions: { review: true },
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationFailedHandler: () => false,
      },
    );
    client.onNotification(STATUS, (status) => {
      if (client === this.client) this.projects.update(status);
    });
    client.onNotification(REVIEW, (review) => {
      if (client === this.client) this.reviewed.fire(review);
    });
    // The server's messages quote the project's files, and the default handler would link them.
    client.onNotification(ShowMessageNotification.type, async ({ message }) => {
      // A status's error has a notice already, which leaves when it is mended.
      if (this.projects.all.some(({ error }) => error && message.endsWith(error))) return;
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
