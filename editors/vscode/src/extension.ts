import * as vscode from "vscode";
import type { Location } from "vscode-languageclient/node";
import { decide } from "./approve";
import { check } from "./check";
import { Comments, type Note } from "./comments";
import { Diffs, type DiffTarget } from "./diffs";
import { watchForProjects } from "./discovery";
import { showNotices } from "./notices";
import { Projects } from "./projects";
import type { Argument } from "./protocol";
import type { FileRow } from "./reviewRows";
import { Reviews } from "./reviews";
import { ReviewView } from "./reviewView";
import { RunView } from "./runView";
import { Server } from "./server";
import { showStatusBar } from "./statusBar";
import { watchTerminals } from "./terminal";
import { errorText } from "./text";

type Target = Partial<Argument<"check">> | undefined;
type Handler = (argument: never) => unknown;

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const projects = new Projects();
  const server = (running = new Server(projects));
  const reviews = new Reviews(projects, server);
  const diffs = new Diffs(reviews, server);
  const comments = new Comments(projects, reviews, server);
  const runView = new RunView(projects);
  const reviewView = new ReviewView(projects, reviews, diffs, server);

  // With no project to act on, the run view says why, and keeps that up to date.
  const showRun = (target?: Target) => {
    server.wake();
    const status = target?.directory ? projects.get(target.directory) : projects.mostRelevant;
    if (status?.run) reviews.choose(status.directory);
    return runView.open(status?.directory);
  };
  const inProject = (handler: Handler) => (argument: never) =>
    projects.all.length > 0 ? handler(argument) : showRun();

  // A button above a view is given whichever row has the focus, so its command takes no argument.
  const commands: Record<string, Handler> = {
    showRun,
    restart: () => server.restart(),
    showLog: () => server.log.show(),
    check: (target: Target) => target && check(projects, server, "check", target),
    checkAll: inProject(() => check(projects, server, "check")),
    signoff: inProject(() => check(projects, server, "check", { signoff: true })),
    probe: inProject((target: Target) =>
      check(projects, server, "probe", {
        directory: target?.directory ?? reviews.current?.directory,
      }),
    ),
    approve: inProject((target: Target) => decide(projects, reviews, "approve", target?.directory)),
    reject: inProject(() => decide(projects, reviews, "reject")),
    approveReview: () => decide(projects, reviews, "approve", reviews.current?.directory),
    rejectReview: () => decide(projects, reviews, "reject", reviews.current?.directory),
    showReview: inProject((target: Target) => reviewView.open(target?.directory)),
    chooseProject: () => reviewView.open(),
    compare: inProject(() => reviewView.chooseComparison()),
    nextFile: inProject(() => reviewView.markAndGoOn()),
    openDiff: (target: DiffTarget) => diffs.open(target),
    openFile: (row?: FileRow) => row?.file && openFile(vscode.Uri.parse(row.file.uri)),
    showLocations: ({ locations }: { locations: Location[] }) => showLocations(locations),
    addComment: (reply: vscode.CommentReply) => comments.add(reply),
    discardComment: ({ thread }: vscode.CommentReply) => thread.dispose(),
    editComment: (note: Note) => comments.edit(note),
    saveComment: (note: Note) => comments.save(note),
    cancelComment: (note: Note) => comments.cancel(note),
    deleteComment: (note: Note) => comments.delete(note),
  };

  context.subscriptions.push(
    server.log,
    diffs,
    comments,
    runView,
    reviewView,
    showStatusBar(projects, server),
    showNotices(projects, server),
    watchTerminals(),
    ...Object.entries(commands).map(([name, handler]) => register(`rapid.${name}`, handler)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (server.state && change.affectsConfiguration("rapid.server")) void server.restart();
    }),
    watchForProjects(() => server.wake()),
  );
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** VS Code would show a command's error too, but with its links live. */
function register(command: string, handler: Handler): vscode.Disposable {
  return vscode.commands.registerCommand(command, async (argument: never) => {
    try {
      await handler(argument);
    } catch (error) {
      void vscode.window.showErrorMessage(`Rapid: ${errorText(error)}`);
    }
  });
}

function openFile(uri: vscode.Uri): Thenable<unknown> {
  return vscode.commands.executeCommand("vscode.open", uri);
}

/** Go to the one place, or peek at several. */
async function showLocations(locations: Location[]): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return;
  const places = locations.map(
    ({ uri, range: { start } }) =>
      new vscode.Location(vscode.Uri.parse(uri), new vscode.Position(start.line, start.character)),
  );
  const from = [editor.document.uri, editor.selection.active];
  await vscode.commands.executeCommand("editor.action.goToLocations", ...from, places, "peek");
}
