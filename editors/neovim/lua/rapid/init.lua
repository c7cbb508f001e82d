local M = {}

---The run in a few words, for 'statusline'. Empty outside a project.
---@return string
function M.statusline()
  local projects = require('rapid.projects')
  local text = require('rapid.text')
  local status, problem = projects.most_relevant(), require('rapid.server').problem
  if not status then
    return problem and 'Rapid: ' .. problem or ''
  end
  local checking = require('rapid.check').progress(status.directory) and 'checking…'
  local summary = text.joined(projects.name(status) .. ': ' .. status.summary.label, checking)
  return (text.inert(summary):gsub('%%', '%%%%'))
end

---The status that `statusline` describes, as the server sent it. Its text is not escaped.
---@return table?
function M.status()
  return require('rapid.projects').most_relevant()
end

return M
