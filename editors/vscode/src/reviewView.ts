// The side bar's views of the review, and marking files as viewed.

import * as vscode from "vscode";
import { activeDiff, type Diffs } from "./diffs";
import type { Projects } from "./projects";
import type { ChangedFile } from "./protocol";
import {
  decorateChanges,
  type FileRow,
  fileRows,
  type SectionRow,
  sectionRows,
} from "./reviewRows";
import type { Reviews } from "./reviews";
import type { Server } from "./server";
import { errorText, inert } from "./text";
import { flattened, Tree } from "./tree";

export class ReviewView {
  private readonly sections = new Tree<SectionRow>("rapid.review");
  private readonly files = new Tree<FileRow>("rapid.files", {
    manageCheckboxStateManually: true,
    showCollapseAll: true,
  });
  private readonly parts = vscode.Disposable.from(
    this.sections,
    this.files,
    decorateChanges(),
    vscode.window.tabGroups.onDidChangeTabs(() => this.setContext()),
    vscode.window.tabGroups.onDidChangeTabGroups(() => this.setContext()),
  );

  constructor(
    private readonly projects: Projects,
    private readonly reviews: Reviews,
    private readonly diffs: Diffs,
    private readonly server: Server,
  ) {
    reviews.onDidChange(() => this.render());
    this.files.view.onDidChangeCheckboxState(({ items }) => {
      for (const [row, state] of items) {
        void this.tick(row, state === vscode.TreeItemCheckboxState.Checked);
      }
    });
  }

  async open(directory?: string): Promise<void> {
    directory ??= (await this.projects.ask(this.projects.all))?.directory;
    if (!directory) return;
    this.reviews.choose(directory);
    await vscode.commands.executeCommand("rapid.review.focus");
    await vscode.commands.executeCommand("rapid.files.focus");
  }

  async chooseComparison(): Promise<void> {
    if (!this.reviews.current) return;
    const { directory, comparisons } = this.reviews.current;
    const items = comparisons.map(({ id, label, current }) => ({
      id,
      label: inert(label),
      description: current ? "current" : "",
    }));
    const picked = await vscode.window.showQuickPick(items, { placeHolder: "Compare with" });
    if (picked) await this.server.request("compare", { directory, against: picked.id });
  }

  /** Mark the file whose diff is in front, if there is one, and open the next unviewed one. */
  async markAndGoOn(): Promise<void> {
    const shown = activeDiff();
    const directory = shown?.directory ?? this.reviews.current?.directory;
    if (!directory) return;
    this.reviews.choose(directory);
    const file = shown && this.diffs.fileOf(shown);
    if (file) await this.mark(directory, [file], true);
    const rows = flattened(this.files.roots);
    const from = rows.findIndex((row) => file && row.file?.id === file.id) + 1;
    const ahead = [...rows.slice(from), ...rows.slice(0, from)];
    const next = ahead.find((row) => row.file && !row.file.viewed);
    if (!next?.file) return void vscode.commands.executeCommand("rapid.review.focus");
    await this.diffs.open({ directory, file: next.file.id });
    // It fails if the list has changed meanwhile, and then only the highlight is missing.
    if (this.files.view.visible) this.files.view.reveal(next).then(undefined, () => {});
  }

  dispose(): void {
    this.parts.dispose();
  }

  private async tick(row: FileRow, viewed: boolean): Promise<void> {
    const files = flattened([row]).flatMap(({ file }) => file ?? []);
    try {
      if (this.reviews.current) await this.mark(this.reviews.current.directory, files, viewed);
    } catch (error) {
      void vscode.window.showErrorMessage(`Rapid: ${errorText(error)}`);
    }
    // VS Code has ticked the box already, whatever the server made of it.
    if (row.checked !== viewed) this.files.redraw([row]);
  }

  private async mark(directory: string, marked: ChangedFile[], viewed: boolean): Promise<void> {
    this.reviews.choose(directory);
    const files = marked.map(({ id, version }) => ({ id, version }));
    await this.server.request("markViewed", { directory, files, viewed });
  }

  private render(): void {
    const review = this.reviews.current;
    const status = review && this.projects.get(review.directory);
    const comparison = review?.comparisons.find(({ current }) => current);
    this.sections.show(review ? sectionRows(review) : []);
    this.files.show(review ? fileRows(review) : []);
    const name = status && this.projects.name(status);
    this.sections.view.description = name && name !== "Rapid" ? inert(name) : "";
    this.files.view.description = inert(comparison?.label ?? "");
    this.files.view.message = review ? inert(review.label) : "Reading the changes…";
    this.setContext();
  }

  private setContext(): void {
    const review = this.reviews.current;
    const context = {
      projects: this.projects.all.length,
      comparisons: review?.comparisons.length ?? 0,
      hasReview: this.sections.roots.length > 0,
      canApprove: Boolean(review?.approve),
      canReject: Boolean(review?.reject),
      inDiff: Boolean(activeDiff()),
    };
    for (const [key, value] of Object.entries(context)) {
      void vscode.commands.executeCommand("setContext", `rapid.${key}`, value);
    }
  }
}
