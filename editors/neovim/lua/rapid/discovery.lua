-- Finding the projects around a file, and those below the working directory.

local M = {}

local MARKERS = { 'rapid.toml', 'openspec/specs', 'openspec/changes' }

function M.root_above(path)
  if path == '' or path:match('^%a[%w+.-]+://') then
    return nil
  end
  for folder in vim.fs.parents(vim.fs.joinpath(path, '_')) do
    for _, marker in ipairs(MARKERS) do
      if vim.uv.fs_stat(vim.fs.joinpath(folder, marker)) then
        return folder
      end
    end
  end
end

---Call `found` with each project's file below a folder of a repository, such as a monorepo's root.
function M.below(folder, found)
  if vim.fn.executable('git') == 0 or not vim.fs.root(folder, '.git') then
    return
  end
  local list =
    { 'ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ':(glob)**/rapid.toml' }
  local command = vim.list_extend({ 'git', '-c', 'core.fsmonitor=false', '-C', folder }, list)
  vim.system(
    command,
    {},
    vim.schedule_wrap(function(result)
      for path in (result.stdout or ''):gmatch('[^%z]+') do
        found(vim.fs.joinpath(folder, path))
      end
    end)
  )
end

return M
