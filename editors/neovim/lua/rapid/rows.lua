-- The lines of the run view.

local check = require('rapid.check')
local projects = require('rapid.projects')
local text = require('rapid.text')

local M = {}

local MARKS = require('rapid.panel').MARKS
local CURRENT = { '→ ', 'DiagnosticInfo' }
local RUNNING = { '… ', 'DiagnosticInfo' }

local function item(mark, label, description, target)
  local row = { { '  ' }, mark, { label }, description and { '  ' .. description, 'Comment' } }
  row.target = target
  return row
end

local function paragraph(rows, words, indent, highlight)
  for line in vim.gsplit(words, '\n', { trimempty = true }) do
    table.insert(rows, { { indent .. line, highlight } })
  end
end

local function heading(rows, title, description)
  table.insert(rows, {})
  table.insert(rows, { { title, 'Title' }, description and { '  ' .. description, 'Comment' } })
end

local function add_run(rows, status)
  local kind, run = projects.awaited(status), status.run
  local step = run and (run.state == 'active' and status.next or run) or status.summary
  table.insert(rows, {
    { projects.name(status), 'Title' },
    { '  ' .. step.label, step.tone == 'waiting' and 'DiagnosticWarn' or nil },
    target = kind and { approval = kind },
  })
  if status.error then
    return paragraph(rows, status.error, '  ', 'DiagnosticError')
  end
  for _, reason in ipairs(status.next.feedback) do
    paragraph(rows, reason, '  > ', 'Comment')
  end
  local review = require('rapid.review.state').get(status.directory)
  if review and #review.files > 0 then
    table.insert(rows, item(MARKS[review.tone], 'Review', review.label, { review = true }))
  end
  for _, finding in ipairs(status.next.findings) do
    local place = finding.path and finding.path .. ':' .. (finding.line or 1)
    table.insert(
      rows,
      item(MARKS.bad, finding.message, place, { path = finding.path, line = finding.line })
    )
  end
end

local function add_tasks(rows, status)
  heading(rows, 'Tasks', status.summary.tasks ~= '' and status.summary.tasks .. ' done')
  for _, task in ipairs(status.tasks) do
    local current = vim.tbl_get(status, 'next', 'task', 'id') == task.id
    local mark = task.done and MARKS.good or current and CURRENT or MARKS.neutral
    local target = { path = task.path, line = task.line }
    table.insert(rows, item(mark, task.id .. ' ' .. task.title, nil, target))
  end
end

local function add_gates(rows, status)
  local progress = check.progress(status.directory)
  heading(rows, 'Gates', progress and 'checking: ' .. progress)
  for _, gate in ipairs(status.gates) do
    local target = { gate = gate.name }
    local mark = gate.running and RUNNING or MARKS[gate.tone]
    table.insert(rows, item(mark, gate.name, gate.label, target))
  end
end

local function add_approvals(rows, status)
  heading(rows, 'Approvals')
  for _, approval in ipairs(status.approvals) do
    local target = projects.awaited(status) == approval.kind and { approval = approval.kind }
    local state = text.joined(approval.label, approval.reason)
    table.insert(rows, item(MARKS[approval.tone], approval.kind, state, target))
  end
end

function M.of(status)
  local rows = {}
  add_run(rows, status)
  if #status.tasks > 0 then
    add_tasks(rows, status)
  end
  if #status.gates > 0 then
    add_gates(rows, status)
  end
  if #status.approvals > 0 then
    add_approvals(rows, status)
  end
  table.insert(rows, {})
  for _, row in ipairs(rows) do
    row.status = status
  end
  return rows
end

return M
