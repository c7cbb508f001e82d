-- Running a project's gates, or the probe, when the person asks.

local projects = require('rapid.projects')
local server = require('rapid.server')
local text = require('rapid.text')

local M = {}

local running = {}

---What the check that is running in this project is doing, if there is one.
function M.progress(directory)
  local check = running[directory]
  return check and not check.client:is_stopped() and check.message or nil
end

local function show_report(report, unsaved)
  local caveat = unsaved and ' Unsaved edits were not checked.' or ''
  local message = report.label .. '.' .. caveat
  if report.passed or (report.tone and report.tone ~= 'warning') then
    text.notify(message)
  else
    text.notify(
      message .. (report.tone and ' See :Rapid review' or ' See :Rapid findings'),
      vim.log.levels.WARN
    )
  end
end

local function forget(directory)
  vim.api.nvim_del_autocmd(running[directory].listener)
  running[directory] = nil
  projects.changed()
end

---@param request {directory: string, gate: string?, signoff: boolean?}
---@param command 'check'|'probe'|nil
function M.run(request, command)
  local directory, client = request.directory, assert(server.client())
  if M.progress(directory) then
    return text.notify('a check is running already. Use :Rapid cancel')
  end
  local token, unsaved = 'rapid.check.' .. vim.uv.hrtime(), projects.has_unsaved_edits(directory)
  local check = { client = client, message = 'starting' }
  check.listener = vim.api.nvim_create_autocmd('LspProgress', {
    callback = function(event)
      local params = text.without_nulls(event.data.params)
      if params.token == token and params.value.message then
        check.message = params.value.message
        projects.changed()
      end
    end,
  })
  local params = { arguments = { request }, workDoneToken = token }
  params.command = 'rapid.server.' .. (command or 'check')
  local _, id = client:request('workspace/executeCommand', params, function(failure, report)
    if running[directory] ~= check then
      return
    elseif failure then
      text.notify(failure.message, vim.log.levels.ERROR)
    else
      show_report(report, unsaved)
    end
    forget(directory)
  end)
  check.id = id
  running[directory] = check
  projects.changed()
end

function M.cancel()
  text.notify(next(running) and 'check cancelled.' or 'no check is running.')
  for directory, check in pairs(running) do
    check.client:cancel_request(check.id)
    forget(directory)
  end
end

return M
