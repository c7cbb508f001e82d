-- Comments: drawing them under their lines, and writing a draft.

local panel = require('rapid.panel')
local projects = require('rapid.projects')
local state = require('rapid.review.state')
local text = require('rapid.text')

local M = {}

local namespace = vim.api.nvim_create_namespace('rapid.comments')
local written = 0

---The comments on a buffer, each with its review's directory.
local function comments_on(buffer)
  local about, found = vim.b[buffer].rapid_side, {}
  local name = vim.bo[buffer].buftype == '' and vim.api.nvim_buf_get_name(buffer)
  for _, review in ipairs(state.all()) do
    for _, comment in ipairs(review.comments) do
      local is_here = comment.side == 'after' and vim.uri_to_fname(comment.uri) == name
      if about then
        is_here = about.file == comment.file and about.side == comment.side
      end
      if is_here then
        table.insert(found, vim.tbl_extend('error', comment, { directory = review.directory }))
      end
    end
  end
  return found
end

---Virtual lines do not wrap by themselves.
local function wrapped(words, width)
  local rows = {}
  for line in vim.gsplit(words, '\n') do
    local row = ''
    for _, word in ipairs(vim.fn.split(text.inert(line), [[ \zs\|\S\{20}\zs]])) do
      if row ~= '' and vim.fn.strdisplaywidth(row .. word) > width then
        table.insert(rows, row)
        row = ''
      end
      row = row .. word
    end
    table.insert(rows, row)
  end
  return rows
end

local function virtual_lines(comment, window)
  local colour = panel.MARKS[comment.tone][2]
  local room = vim.api.nvim_win_get_width(window) - vim.fn.getwininfo(window)[1].textoff - 2
  local span = comment.endLine > comment.line
    and ('lines %d-%d'):format(comment.line, comment.endLine)
  local lines = { { { '┃ ', colour }, { text.inert(text.joined(comment.label, span)), colour } } }
  for _, row in ipairs(wrapped(comment.text, math.min(room, 100))) do
    table.insert(lines, { { '┃ ', colour }, { row, 'RapidComment' } })
  end
  return lines
end

local function put(buffer, line, lines)
  local row = math.min(line, vim.api.nvim_buf_line_count(buffer)) - 1
  vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, { virt_lines = lines })
end

---The window that shows the other side of a diff.
local function partner(window)
  return vim.wo[window].diff
    and vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(other)
      return other ~= window and vim.wo[other].diff
    end)
end

---Draw the comments in this tab's windows. A diff's other side gets as many blank lines.
function M.draw()
  vim.api.nvim_set_hl(0, 'RapidComment', { link = 'NormalFloat', default = true })
  local windows = {}
  for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local buffer = vim.api.nvim_win_get_buf(window)
    windows[buffer] = window
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
  for buffer, window in pairs(windows) do
    for _, comment in ipairs(comments_on(buffer)) do
      local lines, other = virtual_lines(comment, window), partner(window)
      put(buffer, comment.endLine, lines)
      if other then
        local beside = vim.api.nvim_win_get_buf(other)
        local line = require('rapid.review.diff').line_beside(buffer, comment.endLine, beside)
        put(beside, line, vim.fn['repeat']({ { { '' } } }, #lines))
        -- A comment on unchanged lines would be inside a closed fold.
        vim.fn.win_execute(window, 'silent! ' .. comment.endLine .. 'foldopen')
      end
    end
  end
end

---A floating window for a comment's text. It stays open until `save` calls back.
local function compose(title, content, save)
  written = written + 1
  local buffer, origin =
    panel.scratch('rapid://comment/' .. written), vim.api.nvim_get_current_win()
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(content, '\n'))
  vim.bo[buffer].buftype, vim.bo[buffer].modified = 'acwrite', false
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = 'cursor',
    row = 1,
    col = 0,
    width = math.min(60, vim.o.columns - 4),
    height = 5,
    style = 'minimal',
    border = 'rounded',
    title = ' ' .. title .. ' ',
    footer = ' :w keeps it as a draft, :q! discards ',
  })
  vim.wo[window][0].wrap, vim.wo[window][0].linebreak = true, true
  vim.wo[window][0].diff, vim.wo[window][0].cursorbind = false, false
  vim.wo[window][0].scrollbind, vim.wo[window][0].winbar = false, ''
  vim.bo[buffer].filetype = 'rapid-comment'
  vim.api.nvim_create_autocmd('BufWriteCmd', {
    buffer = buffer,
    callback = function()
      -- Waiting here lets `:wq` keep the text on the screen if the server refuses it.
      local words, outcome =
        table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), '\n'), nil
      save(words, function(is_kept)
        outcome = is_kept
      end)
      vim.wait(30000, function()
        return outcome ~= nil
      end, 5)
      if outcome then
        vim.bo[buffer].modified = false
        vim.schedule(function()
          if vim.api.nvim_win_is_valid(window) then
            vim.api.nvim_win_close(window, false)
            vim.fn.win_gotoid(origin)
          end
        end)
      end
    end,
  })
  if content == '' then
    vim.cmd.startinsert()
  end
end

local function saver(directory, name, fields)
  return function(words, ended)
    if name == 'comment' and vim.trim(words) == '' then
      return ended(true)
    end
    fields.text = words
    state.request(directory, name, fields, function()
      ended(true)
    end, function()
      ended(false)
    end)
  end
end

function M.edit(directory, id)
  local comment = vim.iter(state.get(directory).comments):find(function(each)
    return each.id == id and each.draft
  end)
  if not comment then
    return text.notify('only a draft can be edited.')
  end
  compose(
    'Edit; without text it is deleted',
    comment.text,
    saver(directory, 'editComment', { id = id })
  )
end

---Comment on these lines of the current buffer, or edit the draft that is on them.
---@param directory string? The review that is open, if there is one.
function M.write(first, last, directory)
  local about, name = vim.b.rapid_side, vim.api.nvim_buf_get_name(0)
  directory = directory or (projects.holding(0) or {}).directory
  if not about and (not directory or name == '' or vim.bo.buftype ~= '') then
    return text.notify('comments go on the lines of a file in a project.', vim.log.levels.WARN)
  end
  for _, comment in ipairs(comments_on(vim.api.nvim_get_current_buf())) do
    if comment.draft and comment.endLine == last and (first == last or comment.line == first) then
      return M.edit(comment.directory, comment.id)
    end
  end
  about = about or { directory = directory, file = vim.uri_from_fname(name), side = 'after' }
  local quote = table.concat(vim.api.nvim_buf_get_lines(0, first - 1, last, true), '\n')
  local fields = { file = about.file, side = about.side, line = first, endLine = last }
  fields.quote = about.side == 'after' and vim.bo.buftype == '' and vim.bo.modified and quote or nil
  local title = first == last and 'line ' .. first or ('lines %d-%d'):format(first, last)
  compose('Comment on ' .. title, '', saver(about.directory, 'comment', fields))
end

return M
