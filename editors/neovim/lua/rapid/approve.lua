-- Calling the person when a run waits, and handing them the command. Nothing here approves.

local projects = require('rapid.projects')
local text = require('rapid.text')

local M = {}

-- Text sent before the shell is ready is echoed twice, so wait until it has gone quiet.
local QUIET_MS = 200

local announced = {}

---Announce each wait once, however often the status changes while it lasts.
function M.announce(status)
  local kind = projects.awaited(status)
  local wait = kind and (status.run and status.run.id or '') .. kind
  local wanted = vim.g.rapid_notify ~= false and vim.g.rapid_notify ~= 0
  if wait and wait ~= announced[status.directory] and wanted then
    text.mention(projects.name(status) .. ' waits for you', 'Use :Rapid approve')
  end
  announced[status.directory] = wait
end

---A word that every shell reads as `word`. Where shells differ, there is none.
local function quoted(word)
  -- PowerShell also ends a string at a typographic quote, U+2018 to U+201E.
  local never = word:find('[\\!]') or word:find('\226\128[\152-\158]') or text.inert(word) ~= word
  if never then
    return nil
  elseif word:match('^[%w_./:-]+$') then
    return word
  elseif vim.fn.has('win32') == 0 and not word:find("'") then
    return "'" .. word .. "'"
  end
  return not word:find('["$`%%]') and '"' .. word .. '"' or nil
end

---For a terminal that starts in `directory`.
function M.line(kind, directory)
  local word = quoted(vim.fs.normalize(directory, { expand_env = false }))
  return 'rapid approve ' .. kind .. (word and ' -C ' .. word or '')
end

---`rapid` is installed beside the server, which need not be on PATH.
local function with_rapid_on_path()
  local program = require('rapid.server').program()
  if program and program ~= vim.fs.basename(program) then
    local separator = vim.fn.has('win32') == 1 and ';' or ':'
    return { PATH = vim.fn.fnamemodify(program, ':p:h') .. separator .. vim.env.PATH }
  end
end

---'shell' is a program, or a program with arguments.
local function shell()
  return vim.fn.executable(vim.o.shell) == 1 and { vim.o.shell } or vim.o.shell
end

---Always in a new terminal: an old one may hold an agent, or a prompt that is still open.
function M.type_command(directory, kind)
  assert(vim.list_contains(projects.APPROVALS, kind), 'unknown kind of approval')
  vim.cmd('botright ' .. math.floor(vim.o.lines * 0.7) .. 'new')
  local buffer, timer = vim.api.nvim_get_current_buf(), assert(vim.uv.new_timer())
  local job
  local function type_line()
    if not timer:is_closing() then
      timer:close()
      vim.fn.chansend(job, M.line(kind, directory))
    end
  end
  job = vim.fn.jobstart(shell(), {
    term = true,
    cwd = directory,
    env = with_rapid_on_path(),
    on_stdout = function()
      if not timer:is_closing() then
        timer:start(QUIET_MS, 0, vim.schedule_wrap(type_line))
      end
    end,
    on_exit = function()
      if not timer:is_closing() then
        timer:close()
      end
      if vim.api.nvim_buf_is_valid(buffer) then
        vim.api.nvim_buf_delete(buffer, { force = true })
      end
    end,
  })
  vim.cmd.startinsert()
end

return M
