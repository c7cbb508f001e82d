-- Neovim shows no code lens until it is asked to.

local M = {}

function M.show(buffer)
  if vim.g.rapid_lenses == false or vim.g.rapid_lenses == 0 then
    return
  end
  local group = vim.api.nvim_create_augroup('rapid.lenses.' .. buffer, {})
  if vim.lsp.codelens.enable then
    -- Once a buffer has been edited, 0.12 ignores the server's requests to refresh its lenses.
    local function restart()
      local filter = { bufnr = buffer }
      if not vim.api.nvim_buf_is_loaded(buffer) then
        return true
      elseif vim.lsp.codelens.is_enabled(filter) then
        vim.lsp.codelens.enable(false, filter)
        vim.lsp.codelens.enable(true, filter)
      end
    end
    vim.api.nvim_create_autocmd(
      'User',
      { group = group, pattern = { 'RapidStatus', 'RapidReview' }, callback = restart }
    )
    return vim.lsp.codelens.enable(true, { bufnr = buffer })
  end

  -- Before 0.12 it does not keep them fresh either.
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
    { group = group, pattern = { 'RapidStatus', 'RapidReview' }, callback = refresh }
  )
  vim.schedule(refresh)
end

return M
