-- Reaches the parts of Lua 5.4 that the examples of Lua 5.1 do not.
math.randomseed(7)

local numbers = { 0, 1, -1, 7, -64, 63, math.maxinteger, math.mininteger, 0.5, -2.25, 2 ^ 53, 1e308 }
for operator in ("+ - * / // % & | ~ << >> < <= == .."):gmatch("%S+") do
  local apply = assert(load("local a, b = ... return a " .. operator .. " b"))
  for _, a in ipairs(numbers) do
    for _, b in ipairs(numbers) do
      local _, result = pcall(apply, a, b)
      print(a, operator, b, result ~= result and "nan" or result)
    end
  end
end

local words = {}
for index = 1, 20000 do
  words[index] = ("%x-%s"):format(math.random(1 << 40), utf8.char(math.random(0x20, 0x7ff)))
end
table.sort(words, function(a, b) return a:reverse() < b:reverse() end)
local text = table.concat(words, " ")
print(#text, utf8.len(text), select(2, text:gsub("%f[%x](%d+)(%a)", "%2%1")), text:sub(-60):upper())
print(string.unpack(">i3 <d s2 z", string.pack(">i3 <d s2 z", -70000, math.pi, "length", "zero")))
print(("%q %5.2f %a %-6d|"):format("a\n\0", 2 / 3, 0.1, 42), tonumber("0x.8p1"), tonumber("z", 36))

local function tree(depth)
  return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end
for _, mode in ipairs({ "generational", "incremental" }) do
  collectgarbage(mode)
  local weak, finalised = setmetatable({}, { __mode = "k" }), 0
  for _ = 1, 200 do
    weak[setmetatable(tree(7), { __gc = function() finalised = finalised + 1 end })] = true
  end
  collectgarbage()
  collectgarbage()
  print(mode, finalised, next(weak))
end

local worker = coroutine.wrap(function()
  local _ <close> = setmetatable({}, { __close = function(_, cause) print("closed by", cause) end })
  print(pcall(function() error(coroutine.yield("paused"), 0) end))
  error("the end", 0)
end)
print(worker())
print(pcall(worker, "resumed"))

local function endless() return 1 + endless() end
print(select(2, pcall(endless)):match("stack overflow"))
print(#load(string.dump(tree, true), "tree", "b")(0), load("goto nowhere"))
