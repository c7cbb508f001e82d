// Comments on lines. The server keeps them, and they reach the agent only with a rejection.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { allTabs, diffIn, type Place, placeOf, sideUri } from "./diffs";
import { awaited, type Projects } from "./projects";
import type { LineComment, Review } from "./protocol";
import type { Reviews } from "./reviews";
import type { Server } from "./server";
import { inert, inertLines } from "./text";

const { Editing, Preview } = vscode.CommentMode;

/** The one comment of a thread. Its body is a string, which VS Code does not read as Markdown. */
export class Note implements vscode.Comment {
  body = "";
  mode = Preview;
  author = { name: "Comment" };
  label: string | undefined;
  contextValue = "draft";
  /** What the server has of it, which is nothing until it is first saved. */
  saved: LineComment | undefined;

  constructor(
    readonly thread: vscode.CommentThread,
    readonly directory: string,
  ) {
    thread.canReply = false;
  }

  show(saved: LineComment): void {
    const moved = saved.line !== this.saved?.line || saved.endLine !== this.saved.endLine;
    if (moved) this.thread.range = new vscode.Range(saved.line - 1, 0, saved.endLine - 1, 0);
    this.saved = saved;
    this.label = inert(saved.label);
    this.contextValue = saved.draft ? "draft" : "sent";
    this.thread.label = "For the agent";
    this.draw(inertLines(saved.text), Preview);
  }

  draw(body: string, mode: vscode.CommentMode): void {
    this.body = body;
    this.mode = mode;
    this.thread.comments = [this];
  }
}

export class Comments {
  private readonly controller = vscode.comments.createCommentController("rapid", "Rapid");
  private readonly notes = new Map<string, Note>();
  private commentable: unknown;
  private readonly tabListener = vscode.window.tabGroups.onDidChangeTabs(() => this.offerLines());

  constructor(
    private readonly projects: Projects,
    private readonly reviews: Reviews,
    private readonly server: Server,
  ) {
    this.controller.options = { placeHolder: "The agent gets this when you reject" };
    reviews.onDidChange(() => this.render());
  }

  async add({ thread, text }: vscode.CommentReply): Promise<void> {
    const directory = this.placeOf(thread.uri)?.directory ?? this.reviews.current?.directory ?? "";
    const note = new Note(thread, directory);
    note.body = text;
    await this.save(note);
  }

  edit(note: Note): void {
    note.draw(note.saved?.text ?? note.body, Editing);
  }

  async save(note: Note): Promise<void> {
    const { directory, saved, thread, body: text } = note;
    try {
      if (saved) await this.server.request("editComment", { directory, id: saved.id, text });
      else await this.create(thread, directory, text);
    } catch (error) {
      note.draw(text, Editing); // So that what was typed is not lost.
      throw error;
    }
    this.cancel(note);
  }

  async delete(note: Note): Promise<void> {
    const { directory, saved } = note;
    if (saved) await this.server.request("editComment", { directory, id: saved.id, text: "" });
    this.cancel(note);
  }

  /** Go back to what the server has. */
  cancel(note: Note): void {
    if (note.saved) note.show(note.saved);
    else note.thread.dispose();
    this.render();
  }

  dispose(): void {
    this.tabListener.dispose();
    this.controller.dispose();
  }

  private async create(thread: vscode.CommentThread, directory: string, text: string) {
    const { uri, range } = thread;
    const { file, side } = placeOf(uri) ?? { file: uri.toString(), side: "after" as const };
    const document = await vscode.workspace.openTextDocument(uri);
    // A selection of whole lines ends at the start of the next.
    const last = range.end.line - Number(range.end.character === 0 && !range.isSingleLine);
    const lines = new vscode.Range(range.start.line, 0, last, Number.MAX_SAFE_INTEGER);
    const quote = document.getText(lines).replaceAll("\r\n", "\n");
    const where = { file, side, line: range.start.line + 1, endLine: last + 1, quote };
    this.reviews.choose(directory);
    await this.server.request("comment", { directory, text, ...where });
  }

  private render(): void {
    const review = this.reviews.current;
    const due = new Map(review?.comments.map((c) => [`${c.id} ${review.directory}`, c]));
    for (const [key, note] of this.notes) {
      if (due.has(key) || note.mode === Editing) continue;
      note.thread.dispose();
      this.notes.delete(key);
    }
    for (const [key, comment] of due) {
      const note = this.notes.get(key) ?? this.newNote(review!, comment);
      this.notes.set(key, note);
      if (note.mode === Editing) note.saved = comment;
      else if (!isDeepStrictEqual(note.saved, comment)) note.show(comment);
    }
    this.offerLines();
  }

  private newNote({ directory, files }: Review, { file, side, uri, draft }: LineComment): Note {
    const isGone = files.some(({ id, change }) => id === file && change === "deleted");
    const open = allTabs()
      .map(diffIn)
      .find((diff) => diff?.file === file);
    const document =
      side === "before" || isGone
        ? sideUri({ directory, file, side })
        : (open?.after ?? vscode.Uri.parse(uri));
    const thread = this.controller.createCommentThread(document, new vscode.Range(0, 0, 0, 0), []);
    const { Collapsed, Expanded } = vscode.CommentThreadCollapsibleState;
    thread.collapsibleState = draft ? Expanded : Collapsed;
    return new Note(thread, directory);
  }

  /** VS Code asks again which lines take comments when it is given a new provider. */
  private offerLines(): void {
    const open = allTabs().flatMap((tab) => diffIn(tab)?.after.toString() ?? []);
    const state = [open, this.isAwaited && this.reviews.current?.files.map(({ id }) => id)];
    if (isDeepStrictEqual(state, this.commentable)) return;
    this.commentable = state;
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        this.placeOf(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
  }

  private get isAwaited(): boolean {
    const status = this.reviews.current && this.projects.get(this.reviews.current.directory);
    return Boolean(status && awaited(status));
  }

  /** A working file takes comments only while it is under review, so as not to be in the way. */
  private placeOf(uri: vscode.Uri): Pick<Place, "directory"> | undefined {
    const diffs = allTabs().map(diffIn);
    return (
      placeOf(uri) ??
      diffs.find((diff) => diff?.after.toString() === uri.toString()) ??
      (this.isAwaited && this.reviews.fileAt(uri) ? this.reviews.current : undefined)
    );
  }
}
