-- Calling the person when a run waits, and handing them the command. Nothing here approves.

local projects = require('rapid.projects')
local text = require('rapid.text')

local M = {}

-- Text sent before the shell is ready is echoed twice, so wait until it has gone quiet.
local QUIET_MS = 200

local announced = {}
local last

---Announce each wait once, however often the status changes while it lasts.
function M.announce(status)
  local kind = projects.awaited(status)
  local wait = kind and (status.run and status.run.id or '') .. kind
  local wanted = vim.g.rapid_notify ~= false and vim.g.rapid_notify ~= 0
  if wait and wait ~= announced[status.directory] and wanted then
    text.mention(
      projects.name(status) .. ' waits for you',
      kind == 'final' and 'Use :Rapid review' or 'Use :Rapid approve'
    )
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

---For a terminal that starts in `directory`. `words` are those after `rapid`.
function M.line(words, directory)
  local word = quoted(vim.fs.normalize(directory, { expand_env = false }))
  return 'rapid ' .. table.concat(words, ' ') .. (word and ' -C ' .. word or '')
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

---Go to the last terminal, if it still waits for Enter after this very line.
local function return_to(line)
  if not (last and last.line == line and vim.api.nvim_buf_is_valid(last.buffer)) then
    return false
  end
  local shown = vim.trim(table.concat(vim.api.nvim_buf_get_lines(last.buffer, 0, -1, true)))
  local is_waiting = not shown:find('rapid ', 1, true) or vim.endswith(shown, line)
  return is_waiting and vim.fn.win_gotoid(vim.fn.win_findbuf(last.buffer)[1] or 0) == 1
end

---In a new terminal: an old one may hold an agent, or a prompt that is still open.
function M.type_command(directory, words)
  assert(table.concat(words):match('^approve[%a-]*$'), 'not a command to decide with')
  local line = M.line(words, directory)
  if projects.has_unsaved_edits(directory) then
    text.mention('unsaved edits are no part of this decision', 'Save first to include them')
  end
  if return_to(line) then
    return vim.cmd.startinsert()
  end
  vim.cmd('botright ' .. math.floor(vim.o.lines * 0.7) .. 'new')
  vim.cmd.diffoff()
  local buffer, timer = vim.api.nvim_get_current_buf(), assert(vim.uv.new_timer())
  last = { line = line, buffer = buffer }
  local job
  local function type_line()
    if not timer:is_closing() then
      timer:close()
      vim.fn.chansend(job, line)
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
