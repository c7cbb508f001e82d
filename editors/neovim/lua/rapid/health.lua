local text = require('rapid.text')

local M = {}

local function check_programs(server)
  local program, found = server.program()
  if not found then
    return vim.health.error(program .. ' was not found', {
      'It is installed with the `rapid` command: run `pipx install .` in a clone of Rapid.',
      "If you have it: `vim.lsp.config('rapid', { cmd = { '/path/to/rapid-lsp' } })`",
    })
  end
  local path = program and vim.fn.exepath(program)
  vim.health.ok('Server: ' .. (path or 'started by a function'))
  local beside = path and vim.fs.joinpath(vim.fs.dirname(path), 'rapid')
  if vim.fn.executable('rapid') == 0 and vim.fn.executable(beside or '') == 0 then
    vim.health.warn('`rapid` is not on PATH, nor beside the server', 'Approving needs it.')
  end
end

local function check_projects(server)
  if server.client() then
    vim.health.ok('The server is running')
  elseif server.problem then
    vim.health.error('The server is not running', 'Start it with `:Rapid restart`.')
  else
    vim.health.info(
      'The server starts when you open a file in a project with rapid.toml or openspec/'
    )
  end
  for _, status in ipairs(require('rapid.projects').all()) do
    local report = status.error and vim.health.error or vim.health.ok
    report(text.inert(status.directory .. ': ' .. (status.error or status.summary.label)))
  end
end

function M.check()
  vim.health.start('Rapid')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('Neovim 0.11 or later is needed')
  end
  local server = require('rapid.server')
  check_programs(server)
  check_projects(server)
  vim.health.info("The server's errors are logged in " .. vim.lsp.log.get_filename())
end

return M
