-- Runs every task once for each line "lap" of its input, and prints their answers.

local seed

local function random(limit)
    seed = (seed * 1103515245 + 12345) % 2147483648
    return seed // 256 % limit + 1
end

local syllables = {"ka", "lo", "mi", "ren", "tu", "sha", "vo", "ex", "in", "qua", "dor", "pel"}

local function word()
    local parts = {}
    for i = 1, random(3) do parts[i] = syllables[random(#syllables)] end
    return table.concat(parts)
end

local function word_frequencies()
    local lines, counts, words = {}, {}, {}
    for i = 1, 12000 do lines[i] = ("%s %s, %s %d."):format(word():upper(), word(), word(), i) end
    local text = table.concat(lines, "\n"):gsub("%d+%.", "")
    for found in text:lower():gmatch("%a+") do counts[found] = (counts[found] or 0) + 1 end
    for found in pairs(counts) do words[#words + 1] = found end
    table.sort(words, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
    return table.concat(words, " ", 1, 12)
end

local function encode(value)
    if type(value) == "string" then return '"' .. value .. '"' end
    if type(value) ~= "table" then return tostring(value) end
    local parts = {}
    if value[1] then
        for i, item in ipairs(value) do parts[i] = encode(item) end
        return "[" .. table.concat(parts, ",") .. "]"
    end
    for key, item in pairs(value) do parts[#parts + 1] = encode(key) .. ":" .. encode(item) end
    table.sort(parts)
    return "{" .. table.concat(parts, ",") .. "}"
end

-- Returns the value that starts at a position, and the position after it.
local function decode(text, at)
    local first = text:sub(at, at)
    if first == '"' then return text:match('^"([^"]*)"()', at) end
    if first ~= "[" and first ~= "{" then
        local number, after = text:match("^([-%d.]+)()", at)
        return tonumber(number), after
    end
    local result = {}
    repeat
        local key = #result + 1
        if first == "{" then key, at = decode(text, at + 1) end
        result[key], at = decode(text, at + 1)
    until text:sub(at, at) ~= ","
    return result, at + 1
end

local function json_round_trip()
    local orders = {}
    for i = 1, 3000 do
        orders[i] = {id = i, price = random(9999) / 4, tags = {word(), word()}, buyer = {name = word(), age = random(90)}}
    end
    local text = encode(orders)
    assert(encode((decode(text, 1))) == text)
    return #text
end

local function shortest_paths()
    local side, cost, distance, heap = 170, {}, {0}, {{1, 0}}
    for cell = 1, side * side do cost[cell] = random(9) end
    local function push(entry)
        local at = #heap + 1
        while at > 1 and heap[at // 2][2] > entry[2] do heap[at], at = heap[at // 2], at // 2 end
        heap[at] = entry
    end
    local function pop()
        local top, last, at = heap[1], table.remove(heap), 1
        if #heap == 0 then return top end
        while at * 2 <= #heap do
            local child = at * 2
            if child < #heap and heap[child + 1][2] < heap[child][2] then child = child + 1 end
            if heap[child][2] >= last[2] then break end
            heap[at], at = heap[child], child
        end
        heap[at] = last
        return top
    end
    while #heap > 0 do
        local cell, so_far = table.unpack(pop())
        for _, neighbour in ipairs{cell - 1, cell + 1, cell - side, cell + side} do
            if cost[neighbour] and so_far + cost[neighbour] < (distance[neighbour] or math.huge) then
                distance[neighbour] = so_far + cost[neighbour]
                push{neighbour, distance[neighbour]}
            end
        end
    end
    return distance[side * side]
end

local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector.__mul(a, factor) return vector(a.x * factor, a.y * factor) end
function Vector:length() return math.sqrt(self.x * self.x + self.y * self.y) end

local function orbits()
    local sum = 0
    for _ = 1, 100 do
        local position, velocity = vector(1 + random(100) / 100, 0), vector(0, 0.7)
        for _ = 1, 500 do
            local radius = position:length()
            velocity = velocity + position * (-0.01 / (radius * radius * radius))
            position = position + velocity * 0.01
        end
        sum = sum + position.x
    end
    return ("%a"):format(sum)
end

local function scheduler()
    local workers, total = {}, 0
    for id = 1, 200 do
        workers[id] = coroutine.wrap(function(job)
            while true do
                local ok, result = pcall(function() return job % 50 == 0 and error("refused", 0) or job * id end)
                job = coroutine.yield(ok and result or #result)
            end
        end)
    end
    for _ = 1, 120000 do total = total + workers[random(#workers)](random(1000)) end
    return total
end

local function formulas()
    local function formula(depth)
        if depth == 0 then return random(2) == 1 and "x" or tostring(random(99)) end
        return "(" .. formula(depth - 1) .. ({" + ", " - ", " * ", " ~ ", " | "})[random(5)] .. formula(depth - 1) .. ")"
    end
    local total = 0
    for _ = 1, 2000 do
        local compiled = assert(load("local x = ... return " .. formula(4)))
        for x = 1, 40 do total = total ~ compiled(x) end
    end
    return total
end

local function edit_distances()
    local total = 0
    for _ = 1, 3500 do
        local a, b, previous = word() .. word() .. word(), word() .. word() .. word(), {}
        for j = 0, #b do previous[j] = j end
        for i = 1, #a do
            local row, letter = {[0] = i}, a:byte(i)
            for j = 1, #b do
                row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (letter == b:byte(j) and 0 or 1))
            end
            previous = row
        end
        total = total + previous[#b]
    end
    return total
end

while io.read() == "lap" do
    seed = 1
    for _, task in ipairs{word_frequencies, json_round_trip, shortest_paths, orbits, scheduler, formulas, edit_distances} do
        print(task())
    end
    -- Each lap pays for its own garbage.
    collectgarbage()
    print("end")
end
