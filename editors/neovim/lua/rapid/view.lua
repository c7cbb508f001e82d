-- A side window that follows each run.

local commands = require('rapid.commands')
local projects = require('rapid.projects')
local text = require('rapid.text')

local M = {}

local WIDTH = 44
local HELP = '<CR> open  c check  a approve  q close'

local namespace = vim.api.nvim_create_namespace('rapid.view')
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
  local lines, marks = {}, {}
  for number, row in ipairs(rows) do
    local line = ''
    for _, piece in ipairs(row) do
      local start = #line
      line = line .. text.inert(piece[1])
      table.insert(marks, { number - 1, start, { end_col = #line, hl_group = piece[2] } })
    end
    lines[number] = line
  end
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, mark in ipairs(marks) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, unpack(mark))
  end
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
    require('rapid.approve').type_command(status.directory, target.approval)
  end
end

local function create_buffer()
  buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, 'rapid://run')
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].modeline = false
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
  map('a', 'Approve in a terminal', function(row)
    commands.approve(nil, row.status)
  end)
  map('q', 'Close', function()
    vim.api.nvim_buf_delete(buffer, {})
  end)
  vim.api.nvim_create_autocmd('User', {
    group = vim.api.nvim_create_augroup('rapid.view', {}),
    pattern = 'RapidStatus',
    callback = function()
      if vim.api.nvim_buf_is_valid(buffer) then
        render()
      end
    end,
  })
end

local function create_window()
  local width = math.min(WIDTH, math.floor(vim.o.columns / 2))
  local window = vim.api.nvim_open_win(buffer, true, { split = 'right', win = -1, width = width })
  local options = {
    number = false,
    relativenumber = false,
    signcolumn = 'no',
    spell = false,
    list = false,
    wrap = true,
    linebreak = true,
    breakindent = true,
    breakindentopt = 'shift:2',
    cursorline = true,
    winfixwidth = true,
    fillchars = 'eob: ',
  }
  for name, value in pairs(options) do
    vim.wo[window][0][name] = value
  end
  vim.bo[buffer].filetype = 'rapid-run' -- Plain `rapid` is a language for robots.
end

---Show the view, with the cursor on this project or on the one that matters most.
function M.open(directory)
  directory = directory or (projects.most_relevant() or {}).directory
  if not (buffer and vim.api.nvim_buf_is_valid(buffer)) then
    create_buffer()
  end
  if vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 0 then
    create_window()
  end
  render()
  for number, row in ipairs(rows) do
    if row.status and row.status.directory == directory then
      return vim.fn.cursor(number, 1)
    end
  end
end

return M
