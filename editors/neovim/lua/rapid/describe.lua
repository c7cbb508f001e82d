-- A project's status in words.

local text = require('rapid.text')

local M = {}

---Every kind of approval, and what it is an approval of.
M.SUBJECTS = {
  spec = 'the spec',
  final = 'the code',
  policy = 'a change of policy',
  protected = 'a change to protected files',
}

local STEPS = {
  start = 'no run',
  address_feedback = 'addressing your feedback',
  author_spec = 'writing the spec',
  reproduce = 'reproducing the bug',
  signoff = 'ready for sign-off',
  fix = 'fixing sign-off failures',
  finish = 'ready to finish',
}

---The approval that the run is waiting for, if it is one that this plugin knows.
function M.awaited(status)
  local action = status.next
  if action and action.kind == 'await_approval' and M.SUBJECTS[action.approval] then
    return action.approval
  end
end

function M.project_name(status)
  return vim.fs.basename(status.directory)
end

function M.name(status, one_of_several)
  local change = status.run and status.run.change
  if one_of_several then
    return M.project_name(status) .. (change and '/' .. change or '')
  end
  return change or 'Rapid'
end

---Where the run stands, in a few words.
function M.step(status)
  local run, action, approval = status.run, status.next, M.awaited(status)
  if not action then
    return 'status unavailable'
  elseif approval then
    return 'approve ' .. M.SUBJECTS[approval]
  elseif run and run.state ~= 'active' then
    return text.joined(run.state, run.verdict)
  elseif action.kind == 'implement_task' and action.task then
    return 'task ' .. action.task.id
  end
  return STEPS[action.kind] or action.kind
end

function M.tasks_done(status)
  local done = vim.tbl_filter(function(task)
    return task.done
  end, status.tasks)
  return ('%d/%d'):format(#done, #status.tasks)
end

function M.blocks(gate)
  return vim.list_contains({ 'failed', 'unavailable', 'timeout' }, gate.status)
end

function M.gate_state(gate)
  return text.joined(
    gate.status:gsub('_', ' ') .. (gate.stale and not M.blocks(gate) and ' earlier' or ''),
    gate.findings > 0 and text.counted(gate.findings, 'finding'),
    gate.known > 0 and gate.known .. ' known',
    gate.waived and 'waived'
  )
end

function M.summary(status, one_of_several)
  local failing = vim.tbl_filter(function(gate)
    return M.blocks(gate) and not gate.waived
  end, status.gates)
  local active = status.run and status.run.state == 'active'
  return text.joined(
    M.name(status, one_of_several) .. ': ' .. M.step(status),
    active and #status.tasks > 0 and M.tasks_done(status),
    #failing > 0 and (#failing > 1 and #failing .. ' gates' or failing[1].name) .. ' failing'
  )
end

return M
