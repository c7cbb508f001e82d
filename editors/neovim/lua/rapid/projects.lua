-- The latest status of each project, and which of them the person means.

local text = require('rapid.text')

local M = {}

M.APPROVALS = { 'spec', 'final', 'policy', 'protected', 'diff' }

local statuses = {}

function M.all()
  local all = vim.tbl_values(statuses)
  table.sort(all, function(a, b)
    return a.directory < b.directory
  end)
  return all
end

function M.get(directory)
  return statuses[directory]
end

---What to call a project's run: its change, and with several projects its folder too.
function M.name(status)
  local change = status.run and status.run.change
  if vim.tbl_count(statuses) > 1 then
    return vim.fs.basename(status.directory) .. (change and '/' .. change or '')
  end
  return change or 'Rapid'
end

---The approval that the run is waiting for, if it is one that this plugin knows.
function M.awaited(status)
  local step = status.next
  if step and step.kind == 'await_approval' and vim.list_contains(M.APPROVALS, step.approval) then
    return step.approval
  end
end

function M.update(status)
  statuses[status.directory] = not status.removed and status or nil
  if status.removed then
    require('rapid.review.state').update(status.directory, nil)
  end
  M.changed()
end

function M.clear()
  statuses = {}
  require('rapid.review.state').clear()
  M.changed()
end

function M.changed()
  vim.api.nvim_exec_autocmds('User', { pattern = 'RapidStatus', modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

---The innermost project that holds this buffer's file.
function M.holding(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  if name == '' or vim.bo[buffer].buftype ~= '' then
    return nil
  end
  local file = vim.uv.fs_realpath(name) or name
  return vim.iter(M.all()):rfind(function(status)
    return vim.fs.relpath(status.directory, file) ~= nil
  end)
end

function M.has_unsaved_edits(directory)
  return vim.iter(vim.fn.getbufinfo({ bufmodified = 1 })):any(function(buffer)
    local status = M.holding(buffer.bufnr)
    return status and status.directory == directory
  end)
end

---The project under review in this tab page, or else the current file's.
function M.current()
  local tab = package.loaded['rapid.review.tab']
  return tab and statuses[tab.directory()] or M.holding(0)
end

---A run that waits for the person comes before the project they are editing.
function M.most_relevant()
  local all, current = M.all(), M.current()
  if current and M.awaited(current) then
    return current
  end
  local active = vim.iter(all):find(function(status)
    return status.run and status.run.state == 'active'
  end)
  return vim.iter(all):find(M.awaited) or current or active or all[1]
end

---Call `use` with the candidate that is being edited, or the only one, or the one the person picks.
function M.choose(candidates, use)
  local current = M.current()
  if vim.list_contains(candidates, current) then
    return use(current)
  elseif #candidates == 1 then
    return use(candidates[1])
  end
  vim.ui.select(candidates, {
    prompt = 'Which project?',
    format_item = function(status)
      local place = vim.fn.fnamemodify(status.directory, ':~:.')
      return text.inert(text.joined(place, status.summary.label))
    end,
  }, function(status)
    if status then
      use(status)
    end
  end)
end

return M
