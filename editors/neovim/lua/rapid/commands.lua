-- :Rapid and its subcommands.

local projects = require('rapid.projects')
local reviews = require('rapid.review.state')
local server = require('rapid.server')
local text = require('rapid.text')

local M = {}

local PATIENCE_MS = 5000

function M.why_no_project()
  if server.problem then
    return server.problem .. '. See :checkhealth rapid'
  elseif server.client() and (not server.client().initialized or server.is_reading()) then
    return 'the server is starting.'
  end
  return 'no project is open. `rapid init` makes one.'
end

---Call `use` with this project, or else with the one that the person means among those that fit.
local function with_project(status, fits, otherwise, use)
  local all = status and { status } or projects.all()
  local candidates = fits and vim.tbl_filter(fits, all) or all
  if #all == 0 then
    text.notify(M.why_no_project(), vim.log.levels.WARN)
  elseif #candidates == 0 and otherwise then
    text.notify(otherwise)
  else
    projects.choose(#candidates > 0 and candidates or all, use)
  end
end

local function review_of(status)
  return reviews.get(status.directory) or {}
end

local function has_changes(status)
  return #(review_of(status).files or {}) > 0
end

---In a review's tab page, a command is always about that project.
local function under_review()
  return projects.get(require('rapid.review.tab').directory())
end

function M.check(request, status)
  with_project(status, nil, nil, function(chosen)
    request.directory = chosen.directory
    require('rapid.check').run(request)
  end)
end

function M.review(status)
  -- For `nvim -c 'Rapid review'`, and for knowing which projects have changes.
  vim.wait(PATIENCE_MS, function()
    local is_read = #projects.all() > 0 and #projects.all() == #reviews.all()
    return is_read
      or server.problem ~= nil
      or (vim.v.vim_did_enter == 1 and not server.is_reading())
  end, 10)
  with_project(status, has_changes, nil, function(chosen)
    require('rapid.review.tab').open(chosen.directory)
  end)
end

---Hand over the command for this kind of approval, or else for the one that is due.
function M.approve(kind, status)
  if kind and not vim.list_contains(projects.APPROVALS, kind) then
    local kinds = 'spec, final, policy, protected or diff'
    return text.notify(('an approval is %s, not "%s".'):format(kinds, kind), vim.log.levels.WARN)
  end
  local function words(of)
    local wanted = kind or projects.awaited(of)
    return wanted and { 'approve', wanted } or (review_of(of).approve or {}).arguments
  end
  -- A run that waits comes before a branch that could merely be approved.
  local fits = not kind and vim.iter(projects.all()):any(projects.awaited) and projects.awaited
  status = status or under_review()
  with_project(
    status,
    not status and fits or words,
    'nothing is waiting for your approval.',
    function(chosen)
      require('rapid.approve').type_command(chosen.directory, words(chosen))
    end
  )
end

local function reject()
  local function offer(status)
    return review_of(status).reject
  end
  with_project(
    under_review(),
    offer,
    'nothing to reject yet. Comment on a line first.',
    function(chosen)
      require('rapid.approve').type_command(chosen.directory, offer(chosen).arguments)
    end
  )
end

local function probe()
  with_project(under_review(), has_changes, nil, function(chosen)
    require('rapid.check').run({ directory = chosen.directory }, 'probe')
  end)
end

local function compare()
  local function other(status)
    return vim.iter(review_of(status).comparisons or {}):find(function(each)
      return not each.current
    end)
  end
  with_project(
    under_review(),
    other,
    'there is no earlier decision to compare with.',
    function(chosen)
      reviews.request(chosen.directory, 'compare', { against = other(chosen).id })
    end
  )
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
  approve = function(kind)
    M.approve(kind)
  end,
  cancel = function()
    require('rapid.check').cancel()
  end,
  check = function(gate)
    M.check({ gate = gate })
  end,
  comment = function(_, first, last)
    require('rapid.review.comments').write(first, last, require('rapid.review.tab').directory())
  end,
  compare = compare,
  findings = list_findings,
  probe = probe,
  reject = reject,
  review = function()
    M.review()
  end,
  restart = server.restart,
  run = function()
    require('rapid.view').open()
  end,
  signoff = function()
    M.check({ signoff = true })
  end,
  viewed = function()
    if not under_review() then
      return text.notify('files are marked in the review. Use :Rapid review')
    end
    require('rapid.review.tab').toggle_viewed()
  end,
}

local function sorted_keys(map)
  return vim.fn.sort(vim.tbl_keys(map))
end

---`first` and `last` are the lines of the command's range.
function M.run(words, first, last)
  local subcommand = SUBCOMMANDS[words[1] or 'run']
  if not subcommand then
    local known = table.concat(sorted_keys(SUBCOMMANDS), ', ')
    return text.notify(('no command "%s". Use %s.'):format(words[1], known), vim.log.levels.WARN)
  end
  subcommand(words[2] and table.concat(words, ' ', 2), first, last)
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
