-- A changed file in two windows, in Neovim's own diff mode.

local panel = require('rapid.panel')
local text = require('rapid.text')

local M = {}

local opened = 0

---A buffer for text that is no working file. `b:rapid_side` says what comments on it are about.
local function text_buffer(side, about, path)
  opened = opened + 1
  local buffer = panel.scratch(('rapid://%s/%d/%s'):format(about.side, opened, path))
  panel.set_lines(buffer, vim.split(side.text:gsub('\n$', ''), '\n'))
  vim.b[buffer].rapid_side = about
  vim.bo[buffer].filetype = vim.filetype.match({ buf = buffer, filename = path }) or ''
  return buffer
end

local function buffer_of(side, about, path)
  if not side.uri then
    return text_buffer(side, about, path)
  end
  local buffer = vim.uri_to_bufnr(side.uri)
  if vim.api.nvim_buf_is_loaded(buffer) then
    vim.cmd.checktime(tostring(buffer))
  end
  return buffer
end

local function title(...)
  return ' ' .. text.inert(text.joined(...)):gsub('%%', '%%%%')
end

---Diff mode and the title belong to the review, and must not follow a buffer into other windows.
function M.release(window)
  if vim.api.nvim_win_is_valid(window) then
    vim.api.nvim_win_call(window, function()
      vim.cmd('diffoff | setlocal winbar<')
    end)
  end
end

---Fill `windows.before` and `windows.after` with the server's answer for a file.
function M.show(windows, directory, file, diff)
  M.release(windows.before)
  M.release(windows.after)
  for _, name in ipairs({ 'before', 'after' }) do
    local about, window = { directory = directory, file = file.id, side = name }, windows[name]
    -- Not through the API, which would fail at a swap file's question.
    vim.api.nvim_win_call(window, function()
      vim.cmd('silent hide buffer ' .. buffer_of(diff[name], about, file.path))
      vim.cmd.diffthis()
    end)
    vim.wo[window][0].winbar = title(name == 'after' and file.path or nil, diff[name].label)
  end
end

function M.go_to_line(window, line)
  vim.api.nvim_win_call(window, function()
    vim.fn.cursor(line, 1)
    vim.cmd('normal! zv^')
  end)
end

---The line of one buffer that diff mode shows beside a line of the other.
function M.line_beside(buffer, line, other)
  local function content(of)
    return table.concat(vim.api.nvim_buf_get_lines(of, 0, -1, true), '\n') .. '\n'
  end
  local compare, beside = vim.text.diff or vim.diff, line
  for _, hunk in ipairs(compare(content(buffer), content(other), { result_type = 'indices' })) do
    local start, count, other_start, other_count = unpack(hunk)
    local last, other_last =
      start + math.max(count - 1, 0), other_start + math.max(other_count - 1, 0)
    if line > last then
      beside = other_last + line - last
    elseif line >= start and count > 0 then
      beside = math.min(other_start + line - start, other_last)
    end
  end
  return math.max(beside, 1)
end

return M
