// The run at a glance.

import * as vscode from "vscode";
import type { Projects } from "./projects";
import type { Status, Tone } from "./protocol";
import type { Server, ServerState } from "./server";
import { inert, inertLines } from "./text";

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

const TONE_LOOKS: Partial<Record<Tone, Pick<Look, "icon" | "background">>> = {
  bad: { icon: "error" },
  waiting: { icon: "bell-dot", background: "warning" },
};

export function showStatusBar(projects: Projects, server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left, 10);
  item.name = "Rapid";
  // A command with arguments is registered anew at each change, and a click can fall in between.
  item.command = "rapid.showRun";
  const render = () => {
    const status = projects.mostRelevant;
    const look = status
      ? projectLook(status, projects.name(status))
      : server.state && SERVER_LOOKS[server.state];
    if (!look) return item.hide();
    item.text = `$(${look.icon}) ${inert(look.text)}`;
    item.tooltip = inertLines(look.tooltip ?? look.text);
    item.backgroundColor =
      look.background && new vscode.ThemeColor(`statusBarItem.${look.background}Background`);
    item.show();
  };
  return vscode.Disposable.from(
    item,
    projects.onDidChange(render),
    server.onDidChange(render),
    vscode.window.onDidChangeActiveTextEditor(render),
  );
}

function projectLook({ summary, gates, next, error }: Status, name: string): Look {
  const states = gates.map((gate) => inert(`${gate.name}: ${gate.label}`));
  return {
    icon: gates.some((gate) => gate.running) ? "loading~spin" : "shield",
    text: `${name}: ${summary.label}`,
    tooltip: [error ?? next?.instructions, "", ...states].join("\n").trim(),
    background: error ? "error" : undefined,
    ...TONE_LOOKS[summary.tone],
  };
}
