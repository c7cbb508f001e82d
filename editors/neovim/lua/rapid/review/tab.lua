-- The review's tab page: the panel on the left, and the chosen file's diff beside it.

local comments = require('rapid.review.comments')
local diff = require('rapid.review.diff')
local panel = require('rapid.panel')
local projects = require('rapid.projects')
local state = require('rapid.review.state')
local text = require('rapid.text')

local M = {}

-- `shown` is the open diff's file and version, and `wanted` the file that was last asked for.
local tab

local function is_open()
  return tab ~= nil
    and vim.api.nvim_tabpage_is_valid(tab.page)
    and vim.api.nvim_buf_is_valid(tab.buffer)
end

---The project under review, while its tab page is the current one.
function M.directory()
  return is_open() and vim.api.nvim_get_current_tabpage() == tab.page and tab.directory or nil
end

---The panel's row under the cursor; elsewhere, that of the open file.
function M.row()
  if vim.api.nvim_get_current_buf() == tab.buffer then
    return tab.rows[vim.fn.line('.')]
  end
  return { file = tab.shown and tab.shown.id, is_file = true }
end

local function move_cursor_to(key)
  for number, row in ipairs(key and tab.rows or {}) do
    if row.key == key then
      return vim.fn.win_execute(vim.fn.win_findbuf(tab.buffer)[1], tostring(number))
    end
  end
end

local function render()
  local window = vim.fn.win_findbuf(tab.buffer)[1]
  local current = tab.rows[vim.fn.line('.', window)] or {}
  local status, review = projects.get(tab.directory), state.get(tab.directory)
  tab.rows = require('rapid.review.rows').of(status, review, tab.shown and tab.shown.id)
  panel.render(tab.buffer, tab.rows)
  move_cursor_to(current.key)
end

---The person may have closed either window.
local function restore_windows()
  local list = vim.fn.win_findbuf(tab.buffer)[1]
  local width = vim.api.nvim_win_get_width(list)
  for name, split in pairs({ before = 'left', after = 'right' }) do
    if not vim.api.nvim_win_is_valid(tab.windows[name]) then
      local other = tab.windows[name == 'before' and 'after' or 'before']
      local where = vim.api.nvim_win_is_valid(other) and { split = split, win = other }
      local empty = panel.scratch('')
      tab.windows[name] =
        vim.api.nvim_open_win(empty, false, where or { split = 'right', win = -1 })
    end
  end
  vim.api.nvim_win_set_width(list, math.min(width, 44))
end

---Open a file's diff. Without `place`, the cursor and the focus stay where they are.
---@param place {line: integer?, side: string?, focus: boolean?}?
function M.show(id, place)
  local directory = tab.directory
  tab.wanted = id
  state.request(directory, 'diff', { file = id }, function(answer)
    local file = state.file(directory, id)
    if not (file and M.directory() == directory and tab.wanted == id) then
      return
    end
    restore_windows()
    local line = place and (place.line or answer.line) or vim.fn.line('.', tab.windows.after)
    local window = tab.windows[place and place.side or 'after']
    tab.shown = { id = id, version = answer.version }
    diff.show(tab.windows, directory, file, answer)
    require('rapid.review.keys').lend(tab.windows)
    comments.draw()
    diff.go_to_line(window, line)
    render()
    if place and place.focus then
      vim.api.nvim_set_current_win(window)
    end
    if place and not place.line then
      move_cursor_to(id)
    end
  end)
end

---Open a place that has no diff, such as a test that the change leaves alone.
function M.show_plain(location)
  restore_windows()
  diff.release(tab.windows.after)
  M.blank('before')
  tab.shown, tab.wanted = nil, ''
  vim.api.nvim_set_current_win(tab.windows.after)
  vim.cmd('hide buffer ' .. vim.uri_to_bufnr(location.uri))
  require('rapid.review.keys').lend(tab.windows)
  diff.go_to_line(0, location.range.start.line + 1)
  render()
end

function M.blank(side)
  diff.release(tab.windows[side])
  if vim.api.nvim_win_is_valid(tab.windows[side]) then
    vim.fn.win_execute(tab.windows[side], 'hide buffer ' .. panel.scratch(''))
  end
end

---Open the file that is so many places on, going round. With `unviewed`, skip those that are viewed.
function M.step(by, unviewed)
  local files = (state.get(tab.directory) or {}).files or {}
  local index = select(2, state.file(tab.directory, tab.wanted)) or (by > 0 and 0 or 1)
  for count = 1, #files do
    local file = files[(index - 1 + by * count) % #files + 1]
    if not (unviewed and file.viewed) then
      M.show(file.id, {})
      return true
    end
  end
  return false
end

---Keep the open diff that of the content that is there, so that no older one is marked as viewed.
local function follow()
  if not is_open() then
    return
  end
  render()
  if not (M.directory() and state.get(tab.directory)) then
    return
  end
  local file = tab.shown and state.file(tab.directory, tab.shown.id)
  if tab.shown and not file then
    tab.shown, tab.wanted = nil, nil
    M.blank('before')
    M.blank('after')
  end
  if not tab.wanted then
    return M.step(1, true) or M.step(1)
  elseif file and file.version ~= tab.shown.version and tab.wanted == file.id then
    M.show(file.id)
  end
end

---Mark the row's file, or its folder's, as viewed and go on; or take the mark off.
function M.toggle_viewed()
  local row, seen, viewed = M.row(), {}, false
  for _, file in ipairs((state.get(tab.directory) or {}).files or {}) do
    if (row.is_file and file.id == row.file) or file.path == (row.folder or '/') .. file.label then
      local is_shown = tab.shown and tab.shown.id == file.id
      table.insert(seen, { id = file.id, version = is_shown and tab.shown.version or file.version })
      viewed = viewed or not file.viewed
    end
  end
  if #seen == 0 then
    return text.notify('there is no changed file here.')
  end
  state.request(tab.directory, 'markViewed', { files = seen, viewed = viewed }, function()
    if viewed and M.directory() then
      tab.wanted = seen[#seen].id
      if not M.step(1, true) then
        tab.wanted = tab.shown and tab.shown.id
        text.notify('every file is viewed. Use :Rapid approve or :Rapid reject')
      end
    end
  end)
end

local function release()
  require('rapid.review.keys').take_back()
  diff.release(tab.windows.before)
  diff.release(tab.windows.after)
end

function M.close()
  if is_open() then
    release()
    if vim.fn.tabpagenr('$') == 1 then
      vim.cmd.tabnew()
    end
    vim.cmd('hide tabclose ' .. vim.api.nvim_tabpage_get_number(tab.page))
  end
  tab = nil
end

local function create(directory)
  vim.cmd('tab sbuffer ' .. panel.scratch(''))
  local after = vim.api.nvim_get_current_win()
  local before = vim.api.nvim_open_win(panel.scratch(''), false, { split = 'left' })
  tab = {
    page = vim.api.nvim_get_current_tabpage(),
    directory = directory,
    buffer = panel.scratch('rapid://review'),
    windows = { before = before, after = after },
    rows = {},
  }
  panel.open(tab.buffer, 'left', 'rapid-review')
  vim.cmd('setlocal nowrap list listchars=extends:…')
  vim.cmd.wincmd('=')
  require('rapid.review.keys').map_panel(tab.buffer)
  local group = vim.api.nvim_create_augroup('rapid.review.tab', {})
  local function on(event, options, callback)
    options.group, options.nested = group, true
    options.callback = function()
      callback()
    end
    vim.api.nvim_create_autocmd(event, options)
  end
  on('User', { pattern = { 'RapidReview', 'RapidStatus' } }, follow)
  on('BufWipeout', { buffer = tab.buffer }, release)
  on('TabLeave', {}, require('rapid.review.keys').take_back)
  on('TabEnter', {}, function()
    if M.directory() then
      require('rapid.review.keys').lend(tab.windows)
      follow()
    end
  end)
end

function M.open(directory)
  if is_open() and tab.directory == directory then
    vim.fn.win_gotoid(vim.fn.win_findbuf(tab.buffer)[1])
  else
    M.close()
    create(directory)
  end
  follow()
end

return M
