-- The review's keys. Those of the diff are lent to a working file only while the review shows it.

local state = require('rapid.review.state')
local tab = require('rapid.review.tab')

local M = {}

local function run(subcommand)
  return function()
    require('rapid.commands').run({ subcommand })
  end
end

local function step(by)
  return function()
    tab.step(by)
  end
end

local function open_row()
  local row, directory = tab.row(), tab.directory()
  local comment = vim.iter((state.get(directory) or {}).comments or {}):find(function(each)
    return each.id == row.comment
  end)
  if row.command then
    require('rapid.server').client():exec_cmd(row.command)
  elseif row.file then
    local line = comment and comment.line or row.location and row.location.range.start.line + 1
    tab.show(row.file, { line = line, side = comment and comment.side, focus = true })
  elseif row.location then
    tab.show_plain(row.location)
  end
end

local function on_comment(action)
  return function()
    local id = tab.row().comment
    return id and action(tab.directory(), id)
  end
end

local function show_whole_row()
  local lines = { vim.trim(vim.api.nvim_get_current_line()) }
  vim.lsp.util.open_floating_preview(lines, '', { max_width = 80, border = 'rounded' })
end

local function delete(directory, id)
  state.request(directory, 'editComment', { id = id, text = '' })
end

local PANEL = {
  { '<CR>', 'Open the file or the place, or run the probe', open_row },
  { '<2-LeftMouse>', 'Open the file or the place', open_row },
  { '<Tab>', 'Open the next file', step(1) },
  { '<S-Tab>', 'Open the previous file', step(-1) },
  { '-', 'Mark the file or folder as viewed, or not', tab.toggle_viewed },
  { 'K', 'Show the whole row', show_whole_row },
  { 'e', 'Edit the draft', on_comment(require('rapid.review.comments').edit) },
  { 'dd', 'Delete the draft', on_comment(delete) },
  { 'b', 'Compare with the base, or with the last decision', run('compare') },
  { 'p', 'Run the probe', run('probe') },
  { 'a', 'Approve in a terminal', run('approve') },
  { 'r', 'Reject in a terminal', run('reject') },
  { 'q', 'Close the review', tab.close },
  { 'g?', 'Help', '<Cmd>help rapid-review<CR>' },
}
local DIFF = {
  { '<Tab>', 'Open the next file', step(1) },
  { '<S-Tab>', 'Open the previous file', step(-1) },
  { '<Leader>v', 'Mark the file as viewed, or not', tab.toggle_viewed },
  { '<Leader>c', 'Comment on the line', '<Cmd>Rapid comment<CR>' },
  { '<Leader>c', 'Comment on the lines', ':Rapid comment<CR>', 'x' },
}

local lent = {}

local function map(buffer, key)
  local options = { buffer = buffer, nowait = true, silent = true, desc = key[2] }
  vim.keymap.set(key[4] or 'n', key[1], key[3], options)
end

function M.map_panel(buffer)
  for _, key in ipairs(PANEL) do
    map(buffer, key)
  end
end

function M.take_back()
  for _, each in ipairs(lent) do
    pcall(vim.keymap.del, each.mode, each.lhs, { buffer = each.buffer })
  end
  lent = {}
end

---A key that the buffer has a mapping of its own for is left as it is.
function M.lend(windows)
  M.take_back()
  for _, window in pairs(windows) do
    local buffer = vim.api.nvim_win_is_valid(window) and vim.api.nvim_win_get_buf(window)
    for _, key in ipairs(buffer and DIFF or {}) do
      local mode = key[4] or 'n'
      local present = vim.api.nvim_buf_call(buffer, function()
        return vim.fn.maparg(key[1], mode, false, true)
      end)
      if present.buffer ~= 1 then
        map(buffer, key)
        table.insert(lent, { buffer = buffer, mode = mode, lhs = key[1] })
      end
    end
  end
end

return M
