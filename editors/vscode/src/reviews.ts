// The latest review of each project, and which one is in front of the person.

import * as vscode from "vscode";
import { awaited, type Projects, resolved } from "./projects";
import type { ChangedFile, Review } from "./protocol";
import type { Server } from "./server";

export class Reviews {
  /** One at a time, since the projects of a repository share its changed files. */
  current: Review | undefined;
  private chosen: string | undefined;
  private readonly reviews = new Map<string, Review>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly projects: Projects,
    server: Server,
  ) {
    server.onReview((review) => {
      this.reviews.set(review.directory, review);
      this.update();
    });
    projects.onDidChange(() => this.update());
  }

  get(directory: string): Review | undefined {
    return this.reviews.get(directory);
  }

  /** Stay with this project, whatever the others do. */
  choose(directory: string): void {
    if (this.chosen === directory) return;
    this.chosen = directory;
    this.update();
  }

  /** The changed file that a working file is, if it is one. */
  fileAt(uri: vscode.Uri, directory = this.current?.directory): ChangedFile | undefined {
    if (uri.scheme !== "file" || !directory) return undefined;
    const spellings = [uri.fsPath, resolved(uri.fsPath)];
    const files = this.get(directory)?.files;
    return files?.find((file) => spellings.includes(vscode.Uri.parse(file.uri).fsPath));
  }

  private update(): void {
    for (const directory of this.reviews.keys()) {
      if (!this.projects.get(directory)) this.reviews.delete(directory);
    }
    const { all } = this.projects;
    const candidates = [
      ...all.filter(({ directory }) => directory === this.chosen),
      ...all.filter(awaited),
      ...all.filter(({ run }) => run?.state === "active"),
      ...all.filter(({ directory }) => this.get(directory)?.files.length),
      ...all,
    ];
    this.current = candidates[0] && this.get(candidates[0].directory);
    this.changed.fire();
  }
}
