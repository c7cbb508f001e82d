// Opening a changed file in VS Code's diff editor, and keeping its read-only sides current.

import * as vscode from "vscode";
import type { ChangedFile, Review, Side } from "./protocol";
import type { Reviews } from "./reviews";
import type { Server } from "./server";
import { inert } from "./text";

const SCHEME = "rapid-diff";

/** One side of a file's diff. It is all in the document's URI. */
export interface Place {
  directory: string;
  file: string;
  side: Side;
}

export interface DiffTarget extends Omit<Place, "side"> {
  line?: number;
}

export class Diffs implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(
    SCHEME,
    this,
  );
  /** By URI, the version of the file that each open side was read at. */
  private readonly versions = new Map<string, string | undefined>();
  private readonly comparisons = new Map<string, string | undefined>();

  constructor(
    private readonly reviews: Reviews,
    private readonly server: Server,
  ) {
    reviews.onDidChange(() => this.refresh());
    server.onReview((review) => this.closeOtherComparisons(review));
  }

  async open({ directory, file, line }: DiffTarget): Promise<void> {
    this.reviews.choose(directory);
    const diff = await this.server.request("diff", { directory, file });
    const [before, after] = (["before", "after"] as const).map((side) => {
      const { uri } = diff[side];
      return uri ? vscode.Uri.parse(uri) : sideUri({ directory, file, side });
    });
    const top = new vscode.Position(Math.max((line ?? diff.line) - 1, 0), 0);
    // `override` keeps to the text editor. That of images or notebooks cannot read these sides.
    const options = { selection: new vscode.Range(top, top), override: false };
    await vscode.commands.executeCommand("vscode.diff", before, after, inert(diff.title), options);
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const place = placeOf(uri)!;
    this.versions.set(uri.toString(), this.fileOf(place)?.version);
    const { directory, file, side } = place;
    const { uri: working, text } = (await this.server.request("diff", { directory, file }))[side];
    if (!working) return text ?? "";
    // The file is back, or has become text, since this diff was opened.
    return new TextDecoder().decode(await vscode.workspace.fs.readFile(vscode.Uri.parse(working)));
  }

  fileOf({ directory, file }: DiffTarget): ChangedFile | undefined {
    return this.reviews.get(directory)?.files.find(({ id }) => id === file);
  }

  dispose(): void {
    this.registration.dispose();
  }

  private refresh(): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      const place = placeOf(uri);
      const file = place && this.fileOf(place);
      if (file && file.version !== this.versions.get(uri.toString())) this.changed.fire(uri);
    }
  }

  /** A tab's title says what it compares, and cannot be changed. */
  private closeOtherComparisons({ directory, comparisons }: Review): void {
    const before = this.comparisons.get(directory);
    const now = comparisons.find(({ current }) => current)?.label ?? before;
    this.comparisons.set(directory, now);
    if (!before || before === now) return;
    const tabs = allTabs().filter((tab) => diffIn(tab)?.directory === directory && !tab.isDirty);
    void vscode.window.tabGroups.close(tabs, true);
  }
}

export function sideUri({ directory, file, side }: Place): vscode.Uri {
  // The path gives the document its language. A name that is not UTF-8 stays percent-encoded.
  const { path } = vscode.Uri.parse(`${SCHEME}:/${file}`);
  return vscode.Uri.from({
    scheme: SCHEME,
    path,
    query: JSON.stringify({ directory, file, side }),
  });
}

export function placeOf(uri: vscode.Uri): Place | undefined {
  return uri.scheme === SCHEME ? JSON.parse(uri.query) : undefined;
}

/** The file whose diff a tab shows, with the document on its right. */
export function diffIn(tab: vscode.Tab | undefined): (Place & { after: vscode.Uri }) | undefined {
  if (!(tab?.input instanceof vscode.TabInputTextDiff)) return undefined;
  const place = placeOf(tab.input.original);
  return place && { ...place, after: tab.input.modified };
}

export function activeDiff(): Place | undefined {
  return diffIn(vscode.window.tabGroups.activeTabGroup.activeTab);
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs);
}
