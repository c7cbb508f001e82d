-- A side window that follows each run.

local commands = require('rapid.commands')
local panel = require('rapid.panel')
local projects = require('rapid.projects')

local M = {}

local HELP = '<CR> open  c check  v review  a approve  q close'

local buffer
local rows = {}

local function current_rows()
  local all, fresh = projects.all(), {}
  for _, status in ipairs(all) do
    vim.list_extend(fresh, require('rapid.rows').of(status))
  end
  table.insert(fresh, { { #all > 0 and HELP or commands.why_no_project(), 'Comment' } })
  return fresh
end

local function render()
  rows = current_rows()
  panel.render(buffer, rows)
end

local function open_file(path, line)
  vim.cmd.wincmd('p')
  if vim.bo.buftype ~= '' then
    vim.cmd('topleft vnew')
  end
  vim.cmd.buffer(vim.fn.bufadd(path))
  vim.bo.buflisted = true
  vim.fn.cursor(line or 1, 1)
end

local function activate(status, target)
  if target.path then
    open_file(vim.fs.joinpath(status.directory, target.path), target.line)
  elseif target.gate then
    require('rapid.check').run({ directory = status.directory, gate = target.gate })
  elseif target.approval then
    commands.approve(target.approval, status)
  elseif target.review then
    commands.review(status)
  end
end

local function create_buffer()
  buffer = panel.scratch('rapid://run')
  local function map(key, description, action)
    vim.keymap.set('n', key, function()
      action(rows[vim.fn.line('.')])
    end, { buffer = buffer, nowait = true, desc = description })
  end
  map('<CR>', 'Open the task, run the gate or approve', function(row)
    activate(row.status, row.target or {})
  end)
  map('c', 'Run the checks', function(row)
    commands.check({}, row.status)
  end)
  map('v', 'Review the changes', function(row)
    commands.review(row.status)
  end)
  map('a', 'Approve in a terminal', function(row)
    commands.approve(nil, row.status)
  end)
  map('q', 'Close', function()
    vim.api.nvim_buf_delete(buffer, {})
  end)
  vim.api.nvim_create_autocmd('User', {
    group = vim.api.nvim_create_augroup('rapid.view', {}),
    pattern = { 'RapidStatus', 'RapidReview' },
    callback = function()
      if vim.api.nvim_buf_is_valid(buffer) then
        render()
      end
    end,
  })
end

---Show the view, with the cursor on this project or on the one that matters most.
function M.open(directory)
  directory = directory or (projects.most_relevant() or {}).directory
  if not (buffer and vim.api.nvim_buf_is_valid(buffer)) then
    create_buffer()
  end
  if vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 0 then
    panel.open(buffer, 'right', 'rapid-run') -- Plain `rapid` is a language for robots.
  end
  render()
  for number, row in ipairs(rows) do
    if row.status and row.status.directory == directory then
      return vim.fn.cursor(number, 1)
    end
  end
end

return M
