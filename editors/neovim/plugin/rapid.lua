if vim.g.loaded_rapid then
  return
end
vim.g.loaded_rapid = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('Rapid needs Neovim 0.11 or later.', vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command('Rapid', function(command)
  require('rapid.commands').run(command.fargs, command.line1, command.line2)
end, {
  nargs = '*',
  range = true,
  desc = 'Show the run, run checks, review or decide',
  complete = function(lead, line, cursor)
    return require('rapid.commands').complete(lead, line:sub(1, cursor))
  end,
})

if vim.g.rapid_autostart ~= false and vim.g.rapid_autostart ~= 0 then
  -- After start-up, so that a plugin manager has applied the person's vim.lsp.config.
  vim.schedule(function()
    require('rapid.server').enable()
  end)
end
