// The side bar's view of each run.

import * as vscode from "vscode";
import { awaited, type Projects } from "./projects";
import { type Row, rows } from "./rows";
import { counted, sentences } from "./text";

export class RunView implements vscode.TreeDataProvider<Row> {
  private roots: Row[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("rapid.run", { treeDataProvider: this });

  constructor(private readonly projects: Projects) {
    projects.onDidChange(() => this.render());
  }

  async show(directory?: string): Promise<void> {
    await vscode.commands.executeCommand("rapid.run.focus");
    const row = this.roots.find((root) => root.directory === directory);
    if (row && this.projects.all.length > 1) await this.view.reveal(row, { expand: true });
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  getChildren(row?: Row): Row[] {
    return row ? row.children : this.roots;
  }

  getParent(row: Row): Row | undefined {
    return row.parent;
  }

  dispose(): void {
    this.view.dispose();
  }

  private render(): void {
    const waiting = this.projects.all.filter(awaited).length;
    this.roots = rows(this.projects.all);
    // Unlike a row, the message wraps, so the cause and its remedy can be read whole.
    this.view.message = this.projects.all
      .flatMap(({ error }) => (error ? sentences(error) : []))
      .join(" ");
    this.view.badge = { value: waiting, tooltip: `${counted(waiting, "run")} waiting for you` };
    this.changed.fire();
  }
}
