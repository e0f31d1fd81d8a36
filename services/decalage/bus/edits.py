"""Stores an operator's corrections beside the log, which keeps the sentences as they were made."""

from decalage.bus import keys
from decalage.bus.connection import AsyncRedis
from decalage.protocol.events import Done

# The log gets only a pointer to the edit, and `done` stays its last event. A sentence may be
# hidden before its translation is final; it is then hidden from the moment that it comes.
_EDIT = """
local log, edits, settings = unpack(KEYS)
local session, channel, done, text, hidden, index = unpack(ARGV, 1, 6)
if redis.call('EXISTS', settings) == 0 then return 0 end

local function final_text(language)
  for last = redis.call('LLEN', log) - 1, 0, -200 do
    for _, stored in ipairs(redis.call('LRANGE', log, math.max(0, last - 199), last)) do
      if stored:find('{"index":' .. index .. ',', 1, true) then
        local event = cjson.decode(stored)
        for _, sentence in ipairs(event.language == language and event.sentences or {}) do
          if sentence.index == tonumber(index) then return sentence.text end
        end
      end
    end
  end
end

local finals = {}
for i = 7, #ARGV do finals[ARGV[i]] = final_text(ARGV[i]) end
if not next(finals) then return 0 end
local is_done = redis.call('LINDEX', log, -1) == done
if is_done then redis.call('RPOP', log) end
for i = 7, #ARGV do
  local language, field = ARGV[i], ARGV[i] .. ' ' .. index
  local pointer = '{"type":"edit","language":"' .. language .. '","index":' .. index .. '}'
  local edit = cjson.decode(redis.call('HGET', edits, field) or pointer)
  edit.text = text ~= '' and text or edit.text or finals[language]
  if hidden ~= '' then edit.hidden = hidden == 'True' end
  redis.call('HSET', edits, field, cjson.encode(edit))
  if finals[language] then redis.call('RPUSH', log, pointer) end
end
if is_done then redis.call('RPUSH', log, done) end
redis.call('PUBLISH', channel, session)
return 1
"""


async def edit(
    redis: AsyncRedis,
    session: str,
    index: int,
    languages: list[str],
    text: str | None,
    hidden: bool | None,
) -> bool:
    """Change what is given. Return False if the sentence is final in none of `languages`."""
    stored = await redis.register_script(_EDIT)(
        [keys.log(session), keys.edits(session), keys.settings(session)],
        [
            *(session, keys.CHANGES, Done().model_dump_json(), text or ""),
            *("" if hidden is None else str(hidden), index, *languages),
        ],
    )
    return bool(stored)
