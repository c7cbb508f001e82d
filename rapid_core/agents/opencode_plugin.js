// rapid-generated. `rapid integrate opencode` rewrites this file.
// Runs the hooks that ../hooks/rapid-hooks.json registers, and adds the MCP server.
// It is one statement, so that one comment exempts it from each project's own style.
// deno-fmt-ignore-file
// deno-lint-ignore-file
/* eslint-disable */

// biome-ignore format: generated
// prettier-ignore
export async function Rapid({ client, directory }) {
  const { spawn } = await import("node:child_process");
  const { existsSync, readFileSync } = await import("node:fs");
  const { delimiter, join } = await import("node:path");
  const { default: process } = await import("node:process");
  const { URL, fileURLToPath } = await import("node:url");

  const inProject = true; // Otherwise it is among the person's own plugins.
  const top = inProject ? fileURLToPath(new URL("../..", import.meta.url)) : directory;
  const shell = process.platform === "win32" ? "sh" : "/bin/sh";
  // `opencode run` exits when the model stops, without waiting for any plugin.
  const headless = process.argv[2] === "run";

  function registered(event, tool) {
    try {
      const file = new URL("../hooks/rapid-hooks.json", import.meta.url);
      const text = readFileSync(file, "utf8").replace(/^\uFEFF/, "");
      return JSON.parse(text).hooks[event].filter(
        ({ matcher }) => !matcher || new RegExp(`^(?:${matcher})$`).test(tool),
      );
    } catch {
      return [];
    }
  }

  // A hook that fails in any way has nothing to say.
  function run({ command, timeout }, input) {
    return new Promise((resolve) => {
      const child = spawn(shell, ["-c", command], {
        cwd: top,
        stdio: ["pipe", "pipe", "ignore"],
      });
      const timer = setTimeout(() => resolve("{}"), timeout * 1000);
      let output = "";
      child.on("error", () => resolve("{}"));
      child.on("close", () => {
        clearTimeout(timer);
        resolve(output);
      });
      child.stdout.on("data", (chunk) => {
        output += chunk;
      });
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify(input));
    })
      .then(JSON.parse)
      .catch(() => ({}));
  }

  const owners = new Map(); // For each session, the person's own that it works for.
  const started = new Map(); // For each of those, how its turn was prompted.
  const interrupted = new Set();
  const lastWords = new Map();

  async function ownerOf(id) {
    if (!owners.has(id)) {
      const session = await client.session.get({ path: { id } });
      const parent = session.data?.parentID;
      owners.set(id, parent ? await ownerOf(parent) : id);
    }
    return owners.get(id);
  }

  // Runs an event's hooks, and gives what they have to say to the model.
  async function fire(event, id, fields) {
    const owner = await ownerOf(id).catch(() => id);
    const input = {
      hook_event_name: event,
      session_id: owner,
      agent_id: owner === id ? "" : id,
      cwd: directory,
      pid: process.pid,
      headless,
      ...fields,
    };
    const hooks = registered(event, input.tool_name);
    const replies = await Promise.all(hooks.map((hook) => run(hook, input)));
    for (const message of replies.map((reply) => reply?.systemMessage)) {
      if (message && headless) {
        process.stderr.write(`${message}\n`);
      } else if (message) {
        const body = { message, variant: "warning", duration: 15000 };
        client.tui.showToast({ body }).catch(() => {});
      }
    }
    const reasons = replies.map((reply) => reply?.reason);
    return reasons.filter(Boolean).join("\n");
  }

  function call({ tool, callID }, args) {
    return { tool_name: tool, tool_use_id: callID, tool_input: args };
  }

  async function endTurn(id) {
    if (headless || !started.has(id) || interrupted.delete(id)) return;
    const prompted = started.get(id);
    const text = await fire("Stop", id, {
      last_assistant_message: lastWords.get(id),
      permission_mode: prompted.agent,
    });
    if (text) {
      const body = { ...prompted, parts: [{ type: "text", text }] };
      await client.session.prompt({ path: { id }, body }).catch(() => {});
    }
  }

  return {
    async config(config) {
      const folders = process.env.PATH?.split(delimiter) ?? [];
      const server = [...folders, join(top, ".venv/bin")]
        .map((folder) => join(folder, "rapid-mcp"))
        .find(existsSync);
      if (!server || !inProject) return;
      config.mcp ??= {};
      config.mcp.rapid ??= {
        type: "local",
        command: [server],
        timeout: MCP_SECONDS * 1000,
      };
    },

    async "chat.message"({ sessionID: id }, { message, parts }) {
      if ((await ownerOf(id).catch(() => id)) !== id) return;
      const text = started.has(id) ? "" : await fire("SessionStart", id);
      started.set(id, { agent: message.agent, model: message.model });
      interrupted.delete(id);
      const prompt = parts.map((part) => part.text).join("\n");
      await fire("UserPromptSubmit", id, { prompt });
      if (!text) return;
      parts.push({
        id: `prt_${message.id.slice(4)}`,
        sessionID: id,
        messageID: message.id,
        type: "text",
        synthetic: true,
        text,
      });
    },

    async "tool.execute.before"(input, { args }) {
      const said = await fire("PreToolUse", input.sessionID, call(input, args));
      if (said) throw new Error(said);
    },

    async "tool.execute.after"(input, result) {
      const fields = call(input, input.args);
      const text = await fire("PostToolUse", input.sessionID, fields);
      if (!text) return;
      if (result.content) result.content.push({ type: "text", text });
      else result.output += `\n\n${text}`;
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      lastWords.set(sessionID, text);
    },

    async event({ event: { type, properties } }) {
      if (type === "session.error") interrupted.add(properties.sessionID);
      if (type === "session.idle") await endTurn(properties.sessionID);
    },
  };
}
