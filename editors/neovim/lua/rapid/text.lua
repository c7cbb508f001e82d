-- Keeping other people's text inert, and speaking to the person.

local M = {}

-- Controls, line separators, direction overrides, and zero-width and tag characters.
local ACTIVE = {
  { 0x0, 0x1f },
  { 0x7f, 0x9f },
  { 0x61c, 0x61c },
  { 0x200b, 0x200b },
  { 0x200e, 0x200f },
  { 0x2028, 0x202e },
  { 0x2060, 0x2069 },
  { 0xfeff, 0xfeff },
  { 0xe0000, 0xe007f },
}

local function spell_out(character)
  local code = character == '\0' and 0 or vim.fn.char2nr(character)
  for _, range in ipairs(ACTIVE) do
    if code >= range[1] and code <= range[2] then
      return ('\\u{%x}'):format(code)
    end
  end
end

---One line, with nothing hidden in it.
function M.inert(text)
  local line = text:gsub('[\t\r\n]+', ' '):gsub('[%z\1-\31\127]', spell_out)
  return (line:gsub('[\194-\244][\128-\191]+', spell_out))
end

---The parts that are there, as one phrase.
function M.joined(...)
  local parts = {}
  for index = 1, select('#', ...) do
    parts[#parts + 1] = select(index, ...) or nil
  end
  return table.concat(parts, ' · ')
end

function M.notify(message, level)
  vim.notify('Rapid: ' .. M.inert(message), level)
end

---For news that the person did not ask for. More than a line would stop them at "Press ENTER".
function M.mention(news, advice)
  local line = M.inert(news)
  local room = vim.v.echospace - #'Rapid: . ' - #advice
  if vim.fn.strdisplaywidth(line) > room then
    line = vim.fn.matchstr(line, ('^.*\\%%<%dv'):format(math.max(room, 2))) .. '…'
  end
  M.notify(line .. '. ' .. advice, vim.log.levels.WARN)
end

---Neovim 0.12 gives JSON's null as vim.NIL, which is true; 0.11 gives nil.
function M.without_nulls(value)
  return vim.json.decode(vim.json.encode(value), { luanil = { object = true } })
end

return M
