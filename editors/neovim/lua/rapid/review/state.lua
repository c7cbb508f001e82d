-- The latest review of each project, and asking the server about one.

local text = require('rapid.text')

local M = {}

local reviews = {}

local function changed()
  vim.api.nvim_exec_autocmds('User', { pattern = 'RapidReview', modeline = false })
end

function M.get(directory)
  return reviews[directory]
end

function M.all()
  return vim.tbl_values(reviews)
end

---@param review table? Without one, the project has gone.
function M.update(directory, review)
  reviews[directory] = review
  changed()
end

function M.clear()
  reviews = {}
  changed()
end

---A changed file, and its place in the list.
function M.file(directory, id)
  for index, file in ipairs(reviews[directory] and reviews[directory].files or {}) do
    if file.id == id then
      return file, index
    end
  end
end

---Run `rapid.server.NAME`. A failure is shown, and calls `failed` in place of `done`.
function M.request(directory, name, fields, done, failed)
  local function fail(message)
    text.notify(message, vim.log.levels.ERROR)
    return failed and failed()
  end
  local client = require('rapid.server').client()
  if not client then
    return fail(require('rapid.commands').why_no_project())
  end
  fields.directory = directory
  local params = { command = 'rapid.server.' .. name, arguments = { fields } }
  client:request('workspace/executeCommand', params, function(failure, result)
    if failure then
      fail(failure.message)
    elseif done then
      done(type(result) == 'table' and text.without_nulls(result) or nil)
    end
  end)
end

return M
