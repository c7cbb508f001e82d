-- The lines of the run view. A row is a list of {text, highlight} pieces, with what it stands for.

local check = require('rapid.check')
local describe = require('rapid.describe')
local text = require('rapid.text')

local M = {}

local GOOD = { '✓ ', 'DiagnosticOk' }
local BAD = { '✗ ', 'DiagnosticError' }
local WAITING = { '● ', 'DiagnosticWarn' }
local WAIVED = { '- ', 'DiagnosticWarn' }
local OUTDATED = { '~ ', 'Comment' }
local OPEN = { '○ ', 'Comment' }
local CURRENT = { '→ ', 'DiagnosticInfo' }
local APPROVAL_MARKS =
  { approved = GOOD, pending = WAITING, lapsed = OUTDATED, rejected = BAD, upcoming = OPEN }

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

local function add_run(rows, status, one_of_several)
  local kind = describe.awaited(status)
  table.insert(rows, {
    { describe.name(status, one_of_several), 'Title' },
    { '  ' .. describe.step(status), kind and 'DiagnosticWarn' },
    target = kind and { approval = kind },
  })
  if status.error then
    return paragraph(rows, status.error, '  ', 'DiagnosticError')
  end
  for _, reason in ipairs(status.next.feedback) do
    paragraph(rows, reason, '  > ', 'Comment')
  end
  for _, finding in ipairs(status.next.findings) do
    local place = finding.path and finding.path .. ':' .. (finding.line or 1)
    table.insert(
      rows,
      item(BAD, finding.message, place, { path = finding.path, line = finding.line })
    )
  end
end

local function add_tasks(rows, status)
  heading(rows, 'Tasks', describe.tasks_done(status) .. ' done')
  for _, task in ipairs(status.tasks) do
    local current = vim.tbl_get(status, 'next', 'task', 'id') == task.id
    local mark = task.done and GOOD or current and CURRENT or OPEN
    local target = { path = task.path, line = task.line }
    table.insert(rows, item(mark, task.id .. ' ' .. task.title, nil, target))
  end
end

local function gate_mark(gate)
  if describe.blocks(gate) then
    return gate.waived and WAIVED or BAD
  elseif gate.status ~= 'passed' and gate.status ~= 'known' then
    return OPEN
  end
  return gate.stale and OUTDATED or GOOD
end

local function add_gates(rows, status)
  local progress = check.progress(status.directory)
  heading(rows, 'Gates', progress and 'checking: ' .. progress)
  for _, gate in ipairs(status.gates) do
    local target = { gate = gate.name }
    table.insert(rows, item(gate_mark(gate), gate.name, describe.gate_state(gate), target))
  end
end

local function add_approvals(rows, status)
  heading(rows, 'Approvals')
  for _, approval in ipairs(status.approvals) do
    local decided = approval.state == 'approved' or approval.state == 'rejected'
    local state = text.joined(
      approval.state .. (decided and approval.by and ' by ' .. approval.by or ''),
      decided and approval.signed and 'signed',
      approval.reason
    )
    local waiting = describe.awaited(status) == approval.kind
    local mark = waiting and WAITING or APPROVAL_MARKS[approval.state] or OPEN
    table.insert(rows, item(mark, approval.kind, state, waiting and { approval = approval.kind }))
  end
end

function M.of(status, one_of_several)
  local rows = {}
  add_run(rows, status, one_of_several)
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
