-- A side window of rows. A row is a list of {text, highlight} pieces, with what it stands for.

local text = require('rapid.text')

local M = {}

-- The server words every state, and gives it one of these tones.
M.MARKS = {
  good = { '✓ ', 'DiagnosticOk' },
  warning = { '! ', 'DiagnosticWarn' },
  bad = { '✗ ', 'DiagnosticError' },
  waiting = { '● ', 'DiagnosticWarn' },
  outdated = { '~ ', 'Comment' },
  neutral = { '○ ', 'Comment' },
}

local WIDTH = 44
local OPTIONS = {
  number = false,
  relativenumber = false,
  signcolumn = 'no',
  foldcolumn = '0',
  diff = false,
  scrollbind = false,
  cursorbind = false,
  spell = false,
  list = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = 'shift:2',
  cursorline = true,
  winfixwidth = true,
  winbar = '',
  fillchars = 'eob: ',
}

local namespace = vim.api.nvim_create_namespace('rapid.panel')

---A buffer that is no file, and goes when no window shows it.
function M.scratch(name)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, name)
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].modeline = false
  return buffer
end

function M.set_lines(buffer, lines)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.bo[buffer].modifiable = false
end

function M.render(buffer, rows)
  local lines, marks = {}, {}
  for number, row in ipairs(rows) do
    local line = ''
    for _, piece in ipairs(row) do
      local start = #line
      line = line .. text.inert(piece[1])
      if piece[2] then
        table.insert(marks, { number - 1, start, { end_col = #line, hl_group = piece[2] } })
      end
    end
    lines[number] = line
  end
  M.set_lines(buffer, lines)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, mark in ipairs(marks) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, unpack(mark))
  end
end

---@param side 'left'|'right'
function M.open(buffer, side, filetype)
  local width = math.min(WIDTH, math.floor(vim.o.columns / 2))
  local window = vim.api.nvim_open_win(buffer, true, { split = side, win = -1, width = width })
  for name, value in pairs(OPTIONS) do
    vim.wo[window][0][name] = value
  end
  vim.bo[buffer].filetype = filetype
  return window
end

return M
