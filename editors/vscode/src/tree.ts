// A side bar view that shows rows given as plain values.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Tone } from "./protocol";
import { inert, inertLines, joined } from "./text";

/** A row is also the argument of the commands on its buttons. */
export interface Row<Child> {
  id: string;
  label: string;
  description?: string;
  tooltip?: string;
  icon?: vscode.ThemeIcon;
  /** Gives the row a file's icon and decorations. */
  resource?: vscode.Uri;
  kind?: string;
  checked?: boolean;
  command?: vscode.Command;
  children?: Child[];
  collapsed?: boolean;
}

export const ICONS: Record<Tone, vscode.ThemeIcon> = {
  good: icon("pass-filled", "testing.iconPassed"),
  warning: icon("warning", "list.warningForeground"),
  bad: icon("error", "testing.iconFailed"),
  waiting: icon("bell-dot", "list.warningForeground"),
  outdated: icon("history", "testing.iconUnset"),
  neutral: icon("circle-large-outline", "testing.iconUnset"),
};

export class Tree<R extends Row<R>> implements vscode.TreeDataProvider<R> {
  roots: R[] = [];
  private wasRead = false;
  private readonly changed = new vscode.EventEmitter<R[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view: vscode.TreeView<R>;

  constructor(id: string, options: Partial<vscode.TreeViewOptions<R>> = {}) {
    this.view = vscode.window.createTreeView(id, { ...options, treeDataProvider: this });
  }

  /** Redraw only the rows that differ: VS Code drops a click on a row that it is redrawing. */
  show(rows: R[]): void {
    if (sameIds(this.roots, rows)) return this.redraw(update(this.roots, rows));
    this.roots = rows;
    this.announce(undefined);
  }

  redraw(rows: R[]): void {
    const isDeep = rows.some((row) => row.children?.some(({ children }) => children?.length));
    if (rows.length > 0) this.announce(isDeep ? undefined : rows);
  }

  getTreeItem(row: R): vscode.TreeItem {
    const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
    const { Checked, Unchecked } = vscode.TreeItemCheckboxState;
    const { label, description = "", checked } = row;
    return {
      id: identity(row),
      label: inert(label),
      description: inert(description),
      tooltip: inertLines(row.tooltip ?? joined(label, description)),
      iconPath: row.icon,
      resourceUri: row.resource,
      contextValue: row.kind,
      command: row.command,
      collapsibleState: !row.children?.length ? None : row.collapsed ? Collapsed : Expanded,
      checkboxState:
        checked === undefined
          ? undefined
          : { state: checked ? Checked : Unchecked, tooltip: "Viewed" },
    };
  }

  getChildren(row?: R): R[] {
    this.wasRead = true;
    return row ? (row.children ?? []) : this.roots;
  }

  getParent(row: R): R | undefined {
    return flattened(this.roots).find(({ children }) => children?.includes(row));
  }

  dispose(): void {
    this.view.dispose();
  }

  /**
   * VS Code puts rows under the wrong parents if it hears of a change to a nested list that it is
   * still waiting for. So it hears nothing before its first reading, and of such a list only as
   * part of the whole.
   */
  private announce(rows: R[] | undefined): void {
    if (this.wasRead) this.changed.fire(rows);
  }
}

/** The rows and all below them, from top to bottom. */
export function flattened<R extends Row<R>>(rows: R[]): R[] {
  return rows.flatMap((row) => [row, ...flattened(row.children ?? [])]);
}

export function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
}

export function opening(uri: vscode.Uri, selection: vscode.Range): vscode.Command {
  return { title: "Open", command: "vscode.open", arguments: [uri, { selection }] };
}

/** Make the shown rows like the new ones, in place. Gives those that changed. */
function update<R extends Row<R>>(shown: R[], rows: R[]): R[] {
  return shown.flatMap((old, index) => {
    const row = { ...rows[index]! };
    const below = sameIds(old.children ?? [], row.children ?? []);
    const changed = below ? update(old.children ?? [], row.children ?? []) : [];
    if (below && row.children) row.children = old.children;
    if (isDeepStrictEqual(old, row)) return changed;
    for (const key in old) delete old[key];
    return [Object.assign(old, row)];
  });
}

function sameIds<R extends Row<R>>(a: R[], b: R[]): boolean {
  return isDeepStrictEqual(a.map(identity), b.map(identity));
}

/** A row that gains children counts as new, or VS Code would leave it closed. */
function identity({ id, children }: Row<unknown>): string {
  return `${children?.length ? "+" : "-"}${id}`;
}
