// The run at a glance.

import * as vscode from "vscode";
import { awaited, failing, gateState, projectName, step, tasksDone } from "./describe";
import type { Projects } from "./projects";
import type { Status } from "./protocol";
import type { Server, ServerState } from "./server";
import { inert, inertLines, joined } from "./text";

interface Look {
  icon: string;
  text: string;
  tooltip?: string;
  background?: "warning" | "error";
}

const SERVER_LOOKS: Record<ServerState, Look | undefined> = {
  starting: { icon: "loading~spin", text: "Rapid" },
  running: undefined,
  missing: { icon: "error", text: "Rapid: server not found", background: "error" },
  stopped: { icon: "error", text: "Rapid: server stopped", background: "error" },
};

export function showStatusBar(projects: Projects, server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left, 10);
  item.name = "Rapid";
  const render = () => {
    const status = mostRelevant(projects);
    const look = status
      ? projectLook(status, projects.all.length > 1)
      : server.state && SERVER_LOOKS[server.state];
    if (!look) return item.hide();
    item.text = `$(${look.icon}) ${inert(look.text)}`;
    item.tooltip = inertLines(look.tooltip ?? look.text);
    item.backgroundColor =
      look.background && new vscode.ThemeColor(`statusBarItem.${look.background}Background`);
    item.command = {
      title: "Show Run",
      command: "rapid.showRun",
      arguments: [{ directory: status?.directory }],
    };
    item.show();
  };
  return vscode.Disposable.from(
    item,
    projects.onDidChange(render),
    server.onDidChange(render),
    vscode.window.onDidChangeActiveTextEditor(render),
  );
}

/** A run that waits for the person comes before the project they are editing. */
function mostRelevant(projects: Projects): Status | undefined {
  const current = projects.holding(vscode.window.activeTextEditor?.document);
  const all = current ? [current, ...projects.all] : projects.all;
  return all.find(awaited) ?? current ?? all.find(({ run }) => run?.state === "active") ?? all[0];
}

function projectLook(status: Status, oneOfSeveral: boolean): Look {
  const name = [oneOfSeveral && projectName(status), status.run?.change].filter(Boolean).join("/");
  const failed = failing(status);
  const text = joined(
    `${name || "Rapid"}: ${step(status)}`,
    status.run?.state === "active" && status.tasks.length > 0 && tasksDone(status),
    failed.length > 0 &&
      `${failed.length > 1 ? `${failed.length} gates` : failed[0]?.name} failing`,
  );
  const gates = status.gates.map((gate) => `${inert(gate.name)}: ${gateState(gate)}`);
  const tooltip = [status.error ?? status.next?.instructions, "", ...gates].join("\n").trim();
  if (status.error) return { icon: "error", text, tooltip, background: "error" };
  if (awaited(status)) return { icon: "bell-dot", text, tooltip, background: "warning" };
  return { icon: failed.length > 0 ? "error" : "shield", text, tooltip };
}
