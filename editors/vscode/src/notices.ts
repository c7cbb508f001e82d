// Notifications that last only while what they say is true.

import * as vscode from "vscode";
import { configuredServer } from "./discovery";
import { awaited, type Projects } from "./projects";
import type { Status } from "./protocol";
import type { Server } from "./server";
import { inert, sentences } from "./text";

interface Notice {
  /** A notice is shown once, for as long as one with its key is due. */
  key: string;
  text: string;
  /** By label: a command, and its argument. */
  links: Record<string, [string, unknown?]>;
}

// VS Code cuts a notification at 1,000 characters, its links included.
const MOST_CHARACTERS = 600;

export function showNotices(projects: Projects, server: Server): vscode.Disposable {
  const shown = new Map<string, { id: number; notice: Notice; close: () => void }>();
  let count = 0;
  const render = () => {
    const due = [...serverNotices(server), ...projects.all.flatMap((s) => notices(projects, s))];
    for (const [key, { close }] of shown) {
      if (due.some((notice) => notice.key === key)) continue;
      close();
      shown.delete(key);
    }
    for (const notice of due.filter(({ key }) => !shown.has(key))) {
      const id = count++;
      shown.set(notice.key, { id, notice, close: show(notice, id) });
    }
  };
  return vscode.Disposable.from(
    projects.onDidChange(render),
    server.onDidChange(render),
    vscode.commands.registerCommand("rapid.answerNotice", (id: number, index: number) => {
      const answered = [...shown.values()].find((each) => each.id === id);
      const link = answered && Object.values(answered.notice.links)[index];
      answered?.close();
      return link && vscode.commands.executeCommand(...link);
    }),
  );
}

function notices(projects: Projects, status: Status): Notice[] {
  const { directory, error, run } = status;
  if (error) {
    const links: Notice["links"] = { "Show Run": ["rapid.showRun", { directory }] };
    return [{ key: `${directory} error`, text: `Rapid: ${sentences(error)}`, links }];
  }
  const kind = awaited(status);
  if (!kind || !vscode.workspace.getConfiguration("rapid").get("notifyWhenWaiting")) return [];
  return [
    {
      key: `${directory} ${run?.id} ${kind}`,
      text: inert(`${projects.name(status)} is waiting for your ${kind} approval.`),
      links: {
        Review: ["rapid.showReview", { directory }],
        "Approve in Terminal": ["rapid.approve", { directory }],
      },
    },
  ];
}

function serverNotices({ state }: Server): Notice[] {
  if (state !== "missing") return [];
  const configured = configuredServer();
  const cause = configured
    ? `rapid.server.path is "${inert(configured)}", but no program is there.`
    : "rapid-lsp is not on PATH. Install Rapid, or say where rapid-lsp is.";
  const links: Notice["links"] = {
    "Set Path": ["workbench.action.openSettings", "rapid.server.path"],
    "How to Install": ["rapid.showRun"],
  };
  return [{ key: "missing", text: `Rapid cannot start: ${cause}`, links }];
}

/** Gives a way to close it. Only a notification of progress has one, and links for buttons. */
function show({ text, links }: Notice, id: number): () => void {
  const actions = Object.keys(links).map(
    (label, index) =>
      `[${label}](command:rapid.answerNotice?${encodeURIComponent(`[${id},${index}]`)} "${label}")`,
  );
  const short = text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text;
  // A bracket that is left open would become the start of the first link.
  const title = `${short.replace(/\[(?![^\]]*\])/g, "\uff3b")} ${actions.join(" · ")}`;
  let close = () => {};
  const closed = new Promise<void>((resolve) => (close = resolve));
  const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
  void vscode.window.withProgress(options, (progress) => {
    progress.report({ increment: 100 }); // Keeps the bar still.
    return closed;
  });
  return close;
}
