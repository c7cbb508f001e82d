-- :Rapid and its subcommands.

local projects = require('rapid.projects')
local server = require('rapid.server')
local text = require('rapid.text')

local M = {}

function M.why_no_project()
  if server.problem then
    return server.problem .. '. See :checkhealth rapid'
  elseif server.client() and not server.client().initialized then
    return 'the server is starting.'
  end
  return 'no project is open. `rapid init` makes one.'
end

---Check this project, or else the one the person means.
function M.check(request, status)
  if status then
    request.directory = status.directory
    require('rapid.check').run(request)
  elseif #projects.all() == 0 then
    text.notify(M.why_no_project(), vim.log.levels.WARN)
  else
    projects.choose(projects.all(), function(chosen)
      M.check(request, chosen)
    end)
  end
end

---Hand over the command for this kind of approval, or else for the one that is awaited.
function M.approve(kind, status)
  if kind and not vim.list_contains(projects.APPROVALS, kind) then
    local kinds = 'spec, final, policy or protected'
    return text.notify(('an approval is %s, not "%s".'):format(kinds, kind), vim.log.levels.WARN)
  end
  local candidates = status and { status } or projects.all()
  if #candidates == 0 then
    return text.notify(M.why_no_project(), vim.log.levels.WARN)
  end
  candidates = kind and candidates or vim.tbl_filter(projects.awaited, candidates)
  if #candidates == 0 then
    return text.notify('nothing is waiting for your approval.')
  end
  projects.choose(candidates, function(chosen)
    require('rapid.approve').type_command(chosen.directory, kind or projects.awaited(chosen))
  end)
end

local function list_findings()
  local client, findings = server.client(), {}
  if client then
    findings = vim.diagnostic.get(nil, { namespace = vim.lsp.diagnostic.get_namespace(client.id) })
  end
  if #findings == 0 then
    return text.notify(client and 'no findings.' or M.why_no_project())
  end
  vim.fn.setqflist({}, ' ', { title = 'Rapid', items = vim.diagnostic.toqflist(findings) })
  vim.cmd('botright copen')
end

local function gate_names()
  local status = projects.holding(0) or projects.most_relevant()
  return vim.tbl_map(function(gate)
    return text.inert(gate.name)
  end, status and status.gates or {})
end

local SUBCOMMANDS = {
  approve = M.approve,
  cancel = function()
    require('rapid.check').cancel()
  end,
  check = function(gate)
    M.check({ gate = gate })
  end,
  findings = list_findings,
  restart = server.restart,
  run = function()
    require('rapid.view').open()
  end,
  signoff = function()
    M.check({ signoff = true })
  end,
}

local function sorted_keys(map)
  return vim.fn.sort(vim.tbl_keys(map))
end

function M.run(words)
  local subcommand = SUBCOMMANDS[words[1] or 'run']
  if not subcommand then
    local known = table.concat(sorted_keys(SUBCOMMANDS), ', ')
    return text.notify(('no command "%s". Use %s.'):format(words[1], known), vim.log.levels.WARN)
  end
  subcommand(words[2] and table.concat(words, ' ', 2))
end

function M.complete(lead, line)
  local subcommand = line:match('Rapid%s+(%S+)%s')
  local words = not subcommand and sorted_keys(SUBCOMMANDS)
    or subcommand == 'approve' and projects.APPROVALS
    or subcommand == 'check' and gate_names()
    or {}
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

return M
