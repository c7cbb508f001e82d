// Runs before ESLint's own entry point: loads its code, then holds it up until a request comes.
import fs from "node:fs";
import module from "node:module";
import net from "node:net";
import path from "node:path";
import readline from "node:readline";
import { isMainThread } from "node:worker_threads";

// These read nothing of the project's while they load. A config or any other plugin might.
const OF_ESLINT = ["../lib/api.js", "../lib/cli.js"];
const OF_PROJECT = [
  "jiti",
  "typescript-eslint",
  "@typescript-eslint/parser",
  "@typescript-eslint/eslint-plugin",
];
const DECLINED = 75;
const IDLE_MS = 10 * 60 * 1000;
const LOOK_MS = 1000;

if (isMainThread) {
  await standBy(JSON.parse(process.env.RAPID_STANDBY)).catch(() => process.exit(DECLINED));
}

async function standBy({ key, folder, agent }) {
  const root = process.cwd();
  const files = loadCode(root);
  const watch = setInterval(leaveIfUnwanted, LOOK_MS, folder, agent);
  const request = await readRequest();
  clearInterval(watch);
  if (request.key !== key || files.some(hasChanged)) process.exit(DECLINED);
  restoreEnvironment(request.env);
  process.argv.splice(-1, 1, ...request.arguments);
  process.chdir(root);
  fs.unlinkSync(path.join(request.folder, "request")); // Says that the exit code will be the request's.
}

/** A package manager's launcher may have added variables, and the shell may have dropped some. */
function restoreEnvironment(env) {
  delete process.env.RAPID_STANDBY;
  delete process.env.NODE_OPTIONS;
  for (const [name, value] of Object.entries(env)) process.env[name] ??= value;
}

/** Gives the files that are now loaded. */
function loadCode(root) {
  module.enableCompileCache?.(); // As ESLint does first.
  const fromEslint = module.createRequire(fs.realpathSync(process.argv[1]));
  const fromProject = module.createRequire(path.join(root, "package.json"));
  OF_ESLINT.forEach((name) => fromEslint(name));
  Array.from(fromEslint("../lib/rules/index.js").values()); // Each is loaded when asked for.
  OF_PROJECT.filter((name) => isInstalled(fromProject, name)).forEach((name) => fromProject(name));
  return [process.execPath, ...Object.keys(fromEslint.cache)];
}

function isInstalled(require, name) {
  try {
    return Boolean(require.resolve(name));
  } catch {
    return false;
  }
}

function hasChanged(file) {
  const { ctimeMs } = fs.statSync(file);
  const tick = ctimeMs % 1000 ? 20 : 2000; // Some file systems keep only whole seconds.
  return ctimeMs > performance.timeOrigin - tick;
}

async function readRequest() {
  const input = new net.Socket({ fd: 3, writable: false });
  for await (const line of readline.createInterface({ input })) {
    input.destroy();
    return JSON.parse(line);
  }
}

function leaveIfUnwanted(folder, agent) {
  if (performance.now() > IDLE_MS || !fs.existsSync(folder) || !isRunning(agent)) {
    fs.rmSync(folder, { recursive: true, force: true });
    process.exit(DECLINED);
  }
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
