local server = require('rapid.server')

---@type vim.lsp.Config
return {
  cmd = { 'rapid-lsp' },
  filetypes = {
    'markdown',
    'toml',
    'yaml',
    'openspec-spec',
    'openspec-proposal',
    'openspec-design',
    'openspec-tasks',
  },
  root_dir = function(buffer, on_dir)
    local root = server.reads(buffer) and server.watch(vim.api.nvim_buf_get_name(buffer))
    if root then
      on_dir(root)
    end
  end,
  init_options = { review = true },
  reuse_client = server.is_running,
  on_init = server.on_init,
  on_exit = vim.schedule_wrap(server.on_exit),
  handlers = {
    ['window/showMessage'] = function(_, params)
      vim.lsp.log.error(params.message)
      require('rapid.text').mention(params.message:gsub('^Rapid: ', ''), 'See :checkhealth rapid')
    end,
    ['rapid/status'] = function(_, status, context)
      server.on_status(status, context.client_id)
    end,
    ['rapid/review'] = function(_, review, context)
      server.on_review(review, context.client_id)
    end,
  },
  commands = {
    ['rapid.probe'] = function(command)
      require('rapid.check').run(command.arguments[1], 'probe')
    end,
    ['rapid.showLocations'] = function(command)
      local locations = command.arguments[1].locations
      if #locations == 1 then
        return vim.lsp.util.show_document(locations[1], 'utf-8')
      end
      local items = vim.lsp.util.locations_to_items(locations, 'utf-8')
      vim.fn.setqflist({}, ' ', { title = 'Rapid: tests', items = items })
      vim.cmd('botright copen')
    end,
    ['rapid.check'] = function(command)
      require('rapid.check').run(command.arguments[1])
    end,
    ['rapid.showRun'] = function(command)
      require('rapid.view').open(command.arguments[1].directory)
    end,
    ['rapid.approve'] = function(command)
      local target = command.arguments[1]
      require('rapid.approve').type_command(target.directory, { 'approve', target.approval })
    end,
  },
}
