-- One rapid-lsp for every project that the person has a file open in.

local discovery = require('rapid.discovery')
local projects = require('rapid.projects')
local text = require('rapid.text')

local M = {}

---Why there is no status, when a project is open.
---@type string?
M.problem = nil

local roots = {}
local client_id

---Attach to specs, and follow the run of any project that a file is opened in.
function M.enable()
  vim.lsp.enable('rapid')
  local group = vim.api.nvim_create_augroup('rapid.server', {})
  vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile' }, {
    group = group,
    callback = function(event)
      if not vim.lsp.is_enabled or vim.lsp.is_enabled('rapid') then
        M.watch(event.match)
      end
    end,
  })
  -- After these, `rapid init` may have run.
  vim.api.nvim_create_autocmd(
    { 'DirChanged', 'FocusGained', 'ShellCmdPost', 'TermLeave', 'TermClose' },
    {
      group = group,
      callback = function(event)
        local is_wanted = not vim.lsp.is_enabled or vim.lsp.is_enabled('rapid')
        if is_wanted and (event.event == 'DirChanged' or not next(roots)) then
          M.look_around()
        end
      end,
    }
  )
  vim.api.nvim_create_autocmd({ 'BufWinEnter', 'TabEnter', 'WinResized', 'User' }, {
    group = group,
    callback = function(event)
      if client_id and event.event ~= 'User' or event.match == 'RapidReview' then
        require('rapid.review.comments').draw()
      end
    end,
  })
  -- Not the config's on_attach, which would replace the one that the person has for all servers.
  vim.api.nvim_create_autocmd('LspAttach', {
    group = group,
    callback = function(event)
      if event.data.client_id == client_id then
        require('rapid.lenses').show(event.buf)
      end
    end,
  })
  M.look_around()
end

function M.look_around()
  M.watch(vim.fn.getcwd())
  discovery.below(vim.fn.getcwd(), M.watch)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) then
      M.watch(vim.api.nvim_buf_get_name(buffer))
    end
  end
end

function M.restart()
  local client = M.client()
  client_id, M.problem = nil, nil
  projects.clear()
  if client then
    client:stop()
  end
  M.enable()
end

---@return vim.lsp.Client?
function M.client()
  local client = client_id and vim.lsp.get_client_by_id(client_id)
  return client and not client:is_stopped() and client or nil
end

---Whether a project is known whose first status has yet to come.
function M.is_reading()
  return vim.iter(roots):any(function(root)
    return vim.uv.fs_stat(vim.fs.joinpath(root, 'rapid.toml')) ~= nil
  end)
end

function M.is_running(client)
  return client == M.client()
end

---The server's program, and whether it is there. A `cmd` function has no program.
function M.program()
  local cmd = vim.lsp.config.rapid.cmd
  if type(cmd) ~= 'table' then
    return nil, true
  end
  return cmd[1], vim.fn.executable(cmd[1]) == 1
end

---Whether the server needs this buffer's text. It reports on other files without it.
function M.reads(buffer)
  local name = vim.fs.normalize(vim.api.nvim_buf_get_name(buffer), { expand_env = false })
  local is_ours = name:match('/openspec/.*%.md$')
    or name:match('/openspec/.*%.yaml$')
    or name:match('/rapid%.toml$')
  return is_ours ~= nil and vim.bo[buffer].buftype == ''
end

local function add_folders(client)
  local added = {}
  for root in pairs(roots) do
    local known = vim.iter(client.workspace_folders):any(function(folder)
      return folder.name == root
    end)
    added[#added + 1] = not known and { name = root, uri = vim.uri_from_fname(root) } or nil
  end
  if #added > 0 then
    vim.list_extend(client.workspace_folders, added)
    local event = { added = added, removed = {} }
    client:notify('workspace/didChangeWorkspaceFolders', { event = event })
  end
end

local function report(problem, remedy)
  if M.problem ~= problem then
    M.problem = problem
    text.mention(problem, remedy)
    projects.clear()
  end
end

---Have the server follow the project around `path`, and give that project's root.
function M.watch(path)
  local root = discovery.root_above(path)
  if not root then
    return nil
  end
  roots[root] = true
  local client = M.client()
  if client then
    if client.initialized then
      add_folders(client)
    end
  elseif select(2, M.program()) then
    local config = vim.deepcopy(vim.lsp.config.rapid)
    config.root_dir = root
    client_id = vim.lsp.start(config, { attach = false, reuse_client = M.is_running })
  else
    report('server not found', 'See :checkhealth rapid')
  end
  return M.client() and root
end

function M.on_init(client)
  -- Neovim's own `:lsp restart` starts a client without asking this module.
  if not M.client() then
    client_id = client.id
  end
  M.problem = nil
  add_folders(client)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) and M.reads(buffer) then
      vim.lsp.buf_attach_client(buffer, client.id)
    end
  end
end

function M.on_status(status, sender)
  if sender == client_id then
    status = text.without_nulls(status)
    projects.update(status)
    require('rapid.approve').announce(status)
  end
end

function M.on_review(review, sender)
  if sender == client_id then
    require('rapid.review.state').update(review.directory, text.without_nulls(review))
  end
end

function M.on_exit(code, signal, exited)
  -- Neovim clears only the buffers that were attached, and findings are on others too.
  for namespace, about in pairs(vim.diagnostic.get_namespaces()) do
    if vim.endswith(about.name, 'lsp.rapid.' .. exited) then
      vim.diagnostic.reset(namespace)
    end
  end
  if exited == client_id and vim.v.exiting == vim.NIL then
    client_id = nil
    projects.clear()
    if code ~= 0 or signal ~= 0 then
      report('server stopped', 'Use :Rapid restart')
    end
  end
end

return M
