-- The lines of the review's panel.

local MARKS = require('rapid.panel').MARKS
local projects = require('rapid.projects')

local M = {}

local HELP = {
  '<CR> open  <Tab> next  - viewed  K more',
  'a approve  r reject  q close  g? help',
}
local CHANGES = {
  added = { 'A ', 'Added' },
  modified = { 'M ', 'Changed' },
  deleted = { 'D ', 'Removed' },
  renamed = { 'R ', 'Changed' },
}
-- Below a long list of files, these would be out of sight.
local ABOVE_FILES = { 'probe', 'flags', 'untested' }
local ACTION = { '▸ ', 'DiagnosticInfo' }

local function described(description, highlight)
  return { description ~= '' and '  ' .. description or '', highlight or 'Comment' }
end

local function add_files(rows, review, shown)
  local folder = ''
  for _, file in ipairs(review.files) do
    local own = file.path:sub(1, -#file.label - 1)
    if own ~= folder then
      folder = own
      table.insert(rows, { { own == '' and './' or own, 'Directory' }, folder = own })
    end
    table.insert(rows, {
      { own == '' and '' or ' ' },
      file.viewed and MARKS.good or MARKS[file.tone == 'outdated' and 'outdated' or 'neutral'],
      CHANGES[file.change],
      { file.label, file.id == shown and 'QuickFixLine' or nil },
      described(file.description, file.tone == 'warning' and 'DiagnosticWarn' or nil),
      key = file.id,
      file = file.id,
      is_file = true,
    })
  end
end

local function add_children(rows, parent, indent)
  for _, child in ipairs(parent.children) do
    table.insert(rows, {
      { indent },
      child.command and ACTION or MARKS[child.tone],
      { child.label },
      described(child.description),
      key = child.id,
      file = child.file,
      location = child.location,
      command = child.command,
      comment = child.comment,
    })
    add_children(rows, child, indent .. '  ')
  end
end

local function add_sections(rows, review, above_files)
  for _, section in ipairs(review.sections) do
    if vim.list_contains(ABOVE_FILES, section.id) == above_files then
      table.insert(rows, {})
      table.insert(rows, { { section.label, 'Title' }, described(section.description) })
      add_children(rows, section, '')
    end
  end
end

---@param shown string? The file whose diff is open.
function M.of(status, review, shown)
  if not (status and review) then
    local why = status and 'reading the change…' or require('rapid.commands').why_no_project()
    return { { { why, 'Comment' } } }
  end
  local progress = require('rapid.check').progress(status.directory)
  local rows = {
    {
      { projects.name(status), 'Title' },
      described(progress or (status.run and status.next or status.summary).label),
    },
    { { review.label, review.tone ~= 'neutral' and MARKS[review.tone][2] or nil } },
  }
  add_sections(rows, review, true)
  table.insert(rows, {})
  add_files(rows, review, shown)
  add_sections(rows, review, false)
  table.insert(rows, {})
  for _, line in ipairs(HELP) do
    table.insert(rows, { { line, 'Comment' } })
  end
  return rows
end

return M
