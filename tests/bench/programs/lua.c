// A host that passes each request to a handler written in Lua.
#include "lap.h"

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

// Lua seeds its string hashes afresh in each process, so no answer may depend on the order of pairs().
static const char script[] =
    "local Account = {}\n"
    "Account.__index = Account\n"
    "function Account.new(name) return setmetatable({name = name, balance = 0, entries = {}}, Account) end\n"
    "function Account:post(amount)\n"
    "  self.balance = self.balance + amount\n"
    "  self.entries[#self.entries + 1] = amount\n"
    "end\n"
    "local function generator(state)\n"
    "  return function(limit)\n"
    "    state = (state * 1103515245 + 12345) % 2147483648\n"
    "    return (state >> 8) % limit + 1\n"
    "  end\n"
    "end\n"
    "local function fold(list, step, value)\n"
    "  for _, item in ipairs(list) do value = step(value, item) end\n"
    "  return value\n"
    "end\n"
    "local function gcd(a, b) if b == 0 then return a end return gcd(b, a % b) end\n"
    "local function compound(amount, months)\n"
    "  for month = 1, months do amount = amount * 1.004 + (month % 3 == 0 and 1 or 0) end\n"
    "  return amount\n"
    "end\n"
    "function handle(seed, size)\n"
    "  local random, lines = generator(seed), {}\n"
    "  for i = 1, size do lines[i] = 'user' .. random(40) .. '=' .. random(1000) end\n"
    "  local by_name, accounts = {}, {}\n"
    "  for name, amount in table.concat(lines, '&'):gmatch('(%w+)=(%d+)') do\n"
    "    if not by_name[name] then\n"
    "      by_name[name] = Account.new(name)\n"
    "      table.insert(accounts, by_name[name])\n"
    "    end\n"
    "    by_name[name]:post(tonumber(amount))\n"
    "  end\n"
    "  table.sort(accounts, function(a, b)\n"
    "    if a.balance ~= b.balance then return a.balance > b.balance end\n"
    "    return a.name < b.name\n"
    "  end)\n"
    "  local reply = {}\n"
    "  for rank, account in ipairs(accounts) do\n"
    "    local worth = fold(account.entries, function(sum, x) return sum + compound(x, 24) end, 0)\n"
    "    reply[rank] = string.format('%s:%d:%d', account.name:upper(), math.floor(worth * 100),\n"
    "                                fold(account.entries, gcd, 0))\n"
    "  end\n"
    "  return table.concat(reply, ',')\n"
    "end\n";

static void check(lua_State* lua, int status) {
    if (status != LUA_OK) {
        fprintf(stderr, "lua: %s\n", lua_tostring(lua, -1));
        exit(1);
    }
}

int main(int argc, char** argv) {
    int size = lap_setting(argc, argv, 1);
    int requests = lap_setting(argc, argv, 2);
    lua_State* lua = luaL_newstate();
    luaL_openlibs(lua);
    check(lua, luaL_dostring(lua, script));

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < requests; i++) {
            lua_getglobal(lua, "handle");
            lua_pushinteger(lua, (lua_Integer)(lap_random(&lap) >> 33));
            lua_pushinteger(lua, size);
            check(lua, lua_pcall(lua, 2, 1, 0));
            size_t length;
            const char* reply = lua_tolstring(lua, -1, &length);
            sum = lap_checksum(sum, reply, length);
            lua_pop(lua, 1);
        }
        lap_answer(sum);
    }
    lua_close(lua);
}
