#include "linked_kernels.hpp"

#include <fmt/core.h>

#include <functional>
#include <map>
#include <utility>

namespace halo {
namespace {

using fmt::format;

struct Real {
    std::string type;
    std::string member; ///< of struct values
    std::string suffix; ///< of libm's functions and of constants
};

const Real reals[] = {{"float", "f", "f"},
                      {"double", "d", ""},
                      {"float", "f", "f"},
                      {"double", "d", ""},
                      {"long double", "l", "l"}};

/// Forms of expressions. Each @ is an operand, each # a constant and each $ the suffix of the type T.
using Forms = std::vector<std::string>;

const Forms arithmetic = {"(@ + @)",     "(@ - @)", "(@ * @)", "(@ / @)", "(@ * @ + @)",
                          "(@ - @ * @)", "(@ / #)", "(@ * #)", "(@ + #)", "(-@)"};
const Forms choices = {"fmin$(@, @)",     "fmax$(@, @)",     "fmin$(@, 0)",
                       "fmax$(-0.0$, @)", "(@ < @ ? @ : @)", "fabs$(@)",
                       "(@ * @)",         "fdim$(@, @)",     "copysign$(@, NUMBER(@))"};
const Forms libm = {"sqrt$(@)",    "sin$(@)",      "cos$(@)",      "exp$(@)",       "exp2$(@)",
                    "log$(@)",     "log2$(@)",     "tanh$(@)",     "cbrt$(@)",      "floor$(@)",
                    "ceil$(@)",    "round$(@)",    "trunc$(@)",    "rint$(@)",      "nearbyint$(@)",
                    "fmod$(@, @)", "atan2$(@, @)", "hypot$(@, @)", "fma$(@, @, @)", "ldexp$(@, 3)",
                    "(@ + @)"};
const Forms conversions = {"(T)(float)@",
                           "(T)(double)@",
                           "(T)(_Float16)@",
                           "(T)((long double)@ * @)",
                           "(T)((float)@ + (float)@)",
                           "(T)(int8_t)WITHIN(-100, 100, @ * 20)",
                           "(T)(int32_t)WITHIN(-2e9, 2e9, @ * 1e8$)",
                           "(T)(uint32_t)WITHIN(0, 4e9, @ * 5e8$)",
                           "(T)(int64_t)WITHIN(-9e18, 9e18, @ * 1e17$)",
                           "(T)(uint64_t)WITHIN(0, 18e18, @ * 2e18$)",
                           "(T)lrint$(WITHIN(-1e9, 1e9, @))",
                           "(T)lround$(WITHIN(-1e9, 1e9, @))"};
/// Over uint64_t.
const Forms integers = {
    "(@ + @)",       "(@ - @)",       "(@ * @)",         "(@ ^ @ >> 7)",  "(@ << (@ & 63))",
    "(@ / (@ | 1))", "(@ % 1000003)", "(@ < @ ? @ : @)", "(T)(int16_t)@", "(T)__builtin_popcountl(@)"};

class Writer {
public:
    Writer(LinkedSource& source, std::string name, Dice dice)
        : source_(source), name_(std::move(name)), dice_(dice), real_(reals[dice_.below(std::size(reals))]),
          file_(dice_.below(last_file)) {}

    void write(const std::string& kind) {
        const std::map<std::string, std::function<std::string()>> bodies = {
            {"arithmetic", [&] { return each(expression(arithmetic, 3)); }},
            {"sum", [&] { return sum(); }},
            {"extreme", [&] { return extreme(); }},
            {"choice", [&] { return each(expression(choices, 2)); }},
            {"libm", [&] { return each(expression(libm, 2)); }},
            {"power", [&] { return power(); }},
            {"conversion", [&] { return conversion(); }},
            {"pun", [&] { return pun(); }},
            {"wrap", [&] { return wrap(); }},
            {"static", [&] { return statics(); }},
            {"table", [&] { return table(); }},
            {"bits", [&] { return bits(); }}};
        define(file_, format("void {}(struct call* c)", name_), bodies.at(kind)());
    }

private:
    static constexpr std::size_t last_file = std::tuple_size_v<decltype(LinkedSource::files)> - 1;

    void use_integers() { real_ = {"uint64_t", "whole", ""}; }
    [[nodiscard]] bool uses_integers() const { return real_.member == "whole"; }
    std::size_t later_file() { return file_ + 1 + dice_.below(last_file - file_); }
    std::string new_name() { return format("{}_{}", name_, ++helpers_); }

    void define(std::size_t file, const std::string& head, const std::string& body) {
        source_.declarations += head + ";\n";
        source_.files[file] += format("{} {{\n    typedef {} T;\n    {}\n}}\n", head, real_.type, body);
    }

    /// A function of x and y in a later file. `value` runs as if in there.
    std::string helper(const std::function<std::string()>& value) {
        const std::string name = new_name();
        const std::size_t caller = std::exchange(file_, later_file());
        const bool was_in_helper = std::exchange(in_helper_, true);
        define(file_, format("{0} {1}({0} x, {0} y)", real_.type, name), format("return {};", value()));
        in_helper_ = was_in_helper;
        file_ = caller;
        return name;
    }

    std::string constant() {
        if (uses_integers())
            return format("(T){}", dice_.below(1000));
        return dice_.any({"0.0", "1.0", "2.0", "0.5", "3.0", "0.1", "10.0", "1e-3", "1e30", "1e-37"}) +
               real_.suffix;
    }

    std::string element(const std::string& side) { return format("(T)c->{}.{}[i]", side, real_.member); }

    std::string leaf() {
        if (dice_.chance(7))
            return constant();
        if (in_helper_)
            return dice_.any({"x", "y"});
        if (dice_.chance(5))
            return dice_.any({"(T)c->setting", "((T)1 / c->setting)", "(T)i"});
        return element(dice_.any({"a", "b"}));
    }

    std::string fill(const std::string& form, const std::function<std::string()>& operand) {
        std::string text;
        for (const char letter : form)
            text += letter == '@'   ? operand()
                    : letter == '#' ? constant()
                    : letter == '$' ? real_.suffix
                                    : std::string(1, letter);
        return text;
    }

    std::string expression(const Forms& forms, int depth) {
        const auto operand = [&] {
            return depth == 1 || dice_.chance(4) ? leaf() : expression(forms, depth - 1);
        };
        if (file_ == last_file || !dice_.chance(3))
            return fill(dice_.any(forms), operand);
        const std::string callee = helper([&] { return expression(forms, std::min(depth, 2)); });
        return fill(callee + dice_.any({"(@, @)", "(@, #)"}), operand);
    }

    /// A loop over long double is kept scalar: forced into wide vectors, it takes a compile's whole time.
    [[nodiscard]] std::string loop(const std::string& body) const {
        return format("for (int i = 0; i < {}; i++) {{\n        {}\n    }}",
                      real_.member == "l" ? "*(volatile int*)&c->n" : "c->n", body);
    }

    std::string each(const std::string& value) {
        return loop(format("c->out.{}[i] = {};", real_.member, value));
    }

    std::string reduce(const std::string& start, const std::string& step) {
        return format("T r = {};\n    {}\n    c->out.{}[0] = r;", start, loop(format("r = {};", step)),
                      real_.member);
    }

    std::string sum() {
        const std::string start = dice_.any({"0", "-0.0", "1"});
        return reduce(start, fill(dice_.any({"r + @", "r + @ * @", "r - @", "r * # + @", "r * @"}),
                                  [&] { return dice_.chance(2) ? leaf() : expression(arithmetic, 1); }));
    }

    /// Many of the inputs have both +0 and -0 as their greatest or least.
    std::string extreme() {
        const bool greatest = dice_.chance(2);
        const std::string function = (greatest ? "fmax" : "fmin") + real_.suffix;
        const std::string step = dice_.any({function + "(r, @)", function + "(@, r)",
                                            greatest ? "@ > r ? @ : r" : "r < @ ? r : @", "helper"});
        return reduce(greatest ? "-INFINITY" : "INFINITY",
                      fill(step == "helper" ? helper([&] { return function + "(x, y)"; }) + "(r, @)" : step,
                           [&] { return element("a"); }));
    }

    /// A compiler that sees both the call of pow and the constant may compute something else.
    std::string power() {
        const std::string callee = helper([&] { return format("pow{}(x, y)", real_.suffix); });
        return each(fill(callee + dice_.any({"(@, 2)", "(@, 2)", "(@, 0.5)", "(@, -1)", "(@, 3)", "(2, @)",
                                             "(10, @)", "(8, @)", "(@, c->setting)", "(c->setting, @)"}),
                         [&] { return element("a") + dice_.any({"", " * 1.37f"}); }));
    }

    std::string conversion() {
        Forms forms = conversions;
        if (source_.has_bfloat && real_.member != "l")
            forms.insert(forms.end(), 4, "(T)(__bf16)@");
        const std::string value = expression(forms, 2);
        const std::string whole = dice_.any({"int32_t", "uint32_t", "int64_t", "uint64_t"});
        return each(value) + "\n    " +
               loop(format("c->out.{}[i] = ({})c->a.whole[i];", real_.member == "d" ? "f" : "d", whole));
    }

    /// A function that writes `x` to `at`, or reads from there. Unless it is direct, the access happens in a
    /// later file, or in the kernel's own, which a later one calls back.
    std::string access(const std::string& type, bool writes, bool is_direct) {
        const auto head = [&](const std::string& name) {
            return format("{0} {1}({0}* at, {0} x)", type, name);
        };
        const std::string plain = writes ? "*at = x" : "*at";
        const std::string copy = writes ? "memcpy(at, &x, sizeof x), x" : "memcpy(&x, at, sizeof x), x";
        const std::string body = format("return {};", source_.has_borders ? plain : copy);
        std::string name = new_name();
        if (is_direct) {
            source_.files[file_] += format("static {} {{\n    {}\n}}\n", head(name), body);
            return name;
        }
        const bool calls_back = dice_.chance(2);
        define(calls_back ? file_ : last_file, head(name), body);
        if (calls_back) {
            const std::string inner = std::exchange(name, new_name());
            define(later_file(), head(name), format("return {}(at, x);", inner));
        }
        return name;
    }

    /// An object is written as one type and read as another, by functions that meet only through another
    /// file.
    std::string pun() {
        const bool is_wide = dice_.chance(2);
        real_ = reals[is_wide];
        const std::string whole = is_wide ? "uint64_t" : "uint32_t";
        const unsigned direct = dice_.below(3);
        const std::string write_real = access(real_.type, true, direct == 0);
        const std::string write_whole = access(whole, true, direct == 1);
        const std::string read_whole = access(whole, false, direct == 1);
        return "void *cell = c->cell, *same = c->same_cell;\n    " +
               loop(format("{}(cell, i); {}(same, NUMBER({})); c->out.whole[i] = {}(cell, 0);", write_whole,
                           write_real, element("a"), read_whole));
    }

    /// Signed arithmetic wraps in one file, and another checks whether it did.
    std::string wrap() {
        const std::string type = dice_.any({"int32_t", "int64_t"});
        real_ = {type, "whole", ""};
        const std::pair<const char*, const char*> checks[] = {
            {"+", "@(x, 100) < x"},        {"+", "@(x, c->setting) > x"}, {"-", "@(x, 1) > x"},
            {"-", "x < 0 && @(0, x) < 0"}, {"*", "@(x, 6) / 6 != x"},     {"*", "@(x, x) < 0"}};
        const auto [operation, check] = checks[dice_.below(std::size(checks))];
        std::string callee =
            helper([&] { return format("({}{})x {} y", source_.has_borders ? "" : "u", type, operation); });
        return loop(format("const T x = c->a.whole[i]; c->out.whole[i] = 1 + ({});",
                           fill(check, [&] { return callee; })));
    }

    std::string statics() {
        use_integers();
        const std::string callee = helper([&] {
            const std::string deeper =
                file_ == last_file ? "" : helper([] { return "step(x ^ y)"; }) + "(y, x) + ";
            return deeper + "step(x) * weights[y % 4]";
        });
        return each(fill("step(@) + " + callee + "(@, @) + weights[i % 4]", [&] { return leaf(); }));
    }

    /// Calls through pointers that mostly, but not always, lead to the same function.
    std::string table() {
        if (dice_.chance(2))
            use_integers();
        const std::size_t own = std::exchange(file_, file_ + dice_.below(last_file - file_));
        std::string entries;
        for (int entry = 0; entry < 3; ++entry)
            entries += helper([&] { return expression(uses_integers() ? integers : arithmetic, 1); }) + ", ";
        const std::string name = new_name();
        const std::string head =
            format("{0} (*{1}{2}[3])({0}, {0})", real_.type, dice_.any({"", "const "}), name);
        source_.declarations += format("extern {};\n", head);
        source_.files[std::exchange(file_, own)] += format("{} = {{{}}};\n", head, entries);
        return each(
            fill(name + dice_.any({"[c->setting % 3](@, @)", "[i % 16 ? 0 : i % 3](@, @)", "[1](@, #)"}),
                 [&] { return leaf(); }));
    }

    std::string bits() {
        use_integers();
        const std::string value = expression(integers, 3);
        return dice_.chance(2) ? each(value) : reduce("1", dice_.any({"r + ", "r ^ ", "r * 31 + "}) + value);
    }

    LinkedSource& source_;
    std::string name_;
    Dice dice_;
    Real real_;
    std::size_t file_;
    bool in_helper_ = false;
    int helpers_ = 0;
};

} // namespace

void add_statics(LinkedSource& source, Dice dice) {
    for (std::string& file : source.files) {
        const std::array numbers{dice.below(999), dice.below(999), dice.below(999), dice.below(999)};
        file += format("static const uint64_t weights[] = {{{}, {}, {}, {}}};\n"
                       "static {}uint64_t steps;\n",
                       numbers[0], numbers[1], numbers[2], numbers[3], dice.any({"", "", "_Thread_local "}));
        file += format("{}static uint64_t step(uint64_t x) {{\n    return x * {} + ++steps;\n}}\n",
                       dice.any({"", "__attribute__((noinline)) "}), numbers[0]);
    }
}

void add_kernel(LinkedSource& source, const std::string& kind, const std::string& name, Dice dice) {
    Writer(source, name, dice).write(kind);
}

} // namespace halo
