// The side bar's view of each run.

import * as vscode from "vscode";
import { awaited, type Projects } from "./projects";
import { type RunRow, runRows } from "./runRows";
import { counted, sentences } from "./text";
import { Tree } from "./tree";

export class RunView extends Tree<RunRow> {
  private first: string | undefined;

  constructor(private readonly projects: Projects) {
    super("rapid.run");
    projects.onDidChange(() => this.render());
  }

  /** Put a project on top. Revealing it would redraw the view while VS Code first reads it. */
  async open(directory: string | undefined): Promise<void> {
    this.first = directory;
    this.render();
    await vscode.commands.executeCommand("rapid.run.focus");
  }

  private render(): void {
    const { all } = this.projects;
    const first = all.filter(({ directory }) => directory === this.first);
    this.show(runRows([...new Set([...first, ...all])]));
    // Unlike a row, the message wraps, so the cause and its remedy can be read whole.
    this.view.message = all.flatMap(({ error }) => (error ? sentences(error) : [])).join(" ");
    const waiting = all.filter(awaited).length;
    this.view.badge = { value: waiting, tooltip: `${counted(waiting, "run")} waiting for you` };
  }
}
