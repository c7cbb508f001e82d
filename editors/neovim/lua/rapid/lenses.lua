-- Neovim shows no code lens until it is asked to.

local M = {}

function M.show(buffer)
  if vim.g.rapid_lenses == false or vim.g.rapid_lenses == 0 then
    return
  elseif vim.lsp.codelens.enable then
    return vim.lsp.codelens.enable(true, { bufnr = buffer })
  end

  -- Before 0.12 it does not keep them fresh either.
  local group = vim.api.nvim_create_augroup('rapid.lenses.' .. buffer, {})
  local function refresh()
    if #vim.lsp.get_clients({ name = 'rapid', bufnr = buffer }) > 0 then
      vim.lsp.codelens.refresh({ bufnr = buffer })
    end
  end
  vim.api.nvim_create_autocmd({ 'TextChanged', 'InsertLeave' }, {
    group = group,
    buffer = buffer,
    callback = refresh,
  })
  vim.api.nvim_create_autocmd(
    'User',
    { group = group, pattern = 'RapidStatus', callback = refresh }
  )
  vim.schedule(refresh)
end

return M
