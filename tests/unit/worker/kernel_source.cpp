#include "kernel_source.hpp"

#include <fmt/core.h>

#include <vector>

namespace halo {
namespace {

class Writer {
public:
    Writer(std::mt19937& random, bool matrices)
        : random_(random), matrices_(matrices), in_memory_(chance(3)) {}

    std::string nest() {
        if (matrices_ && chance(5))
            return fmt::format("T sum = 0; {} c[0][0] = sum;", loop("i", [&] {
                                   return loop("j", [&] {
                                       return any({"sum += ", "sum = sum * 3 + ", "sum = "}) + value() + ";" +
                                              (chance(2) ? update() : "");
                                   });
                               }));
        if (chance(4))
            return loop("i", [&] { return loop("k", [&] { return loop("j", [&] { return update(); }); }); });
        return loop("i", [&] { return loop("j", [&] { return chance(4) ? update() : with_inner_loop(); }); });
    }

private:
    bool chance(unsigned one_in) { return random_() % one_in == 0; }
    std::string any(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }
    [[nodiscard]] std::string setting(const std::string& name) const {
        return in_memory_ ? "p->" + name : name;
    }

    template <typename Body>
    std::string loop(const std::string& counter, const Body& body) {
        const std::string bound = any({setting("n"), setting("m"), setting("n"), "19"});
        const std::string first = !counters_.empty() && chance(6) ? any(counters_) : any({"0", "0", "1"});
        counters_.push_back(counter);
        const std::string inside = body();
        counters_.pop_back();
        if (chance(10))
            return fmt::format("for (int {0} = {1}; {0} >= (int){2}; {0}--) {{ {3} }}", counter, bound, first,
                               inside);
        return fmt::format("for ({4} {0} = {2}; {0} < {1}; {0}++) {{ {3} }}", counter, bound, first, inside,
                           any({"int", "int", "long", "unsigned"}));
    }

    std::string element(const std::string& array, const std::vector<std::string>& counters) {
        const std::string column = any(counters) + (chance(6) ? any({" + 1", " + 3", " + 9"}) : "");
        if (matrices_)
            return fmt::format("{}[{}{}][{}]", array == "rows" ? "c" : array, any(counters),
                               any({"", "", " + 1", " + 2"}), column);
        if (array == "rows")
            return fmt::format("p->rows[{}][{}]", any(counters), column);
        if (chance(5))
            return fmt::format("{}[{}]", array, column);
        return fmt::format("{}[{} * {} + {}]", array, any(counters), any({"pitch", "pitch", "32"}), column);
    }

    std::string value() {
        const auto term = [&] {
            if (chance(8))
                return "(T)" + (chance(2) ? any(counters_) : setting("flag"));
            return element(any({"a", "a", "b", "b", "c", "rows"}), counters_);
        };
        const std::string product = fmt::format("{} {} {}", term(), any({"*", "+", "-"}), term());
        if (chance(8))
            return fmt::format("({} ? {} : {})", setting("flag"), product, term());
        return chance(8) ? fmt::format("({} < {} ? {} : {})", term(), term(), product, term()) : product;
    }

    std::string target() {
        if (chance(3))
            return element("c", counters_);
        if (matrices_)
            return any({"c[i][j]", "c[j][i]", "c[j + 1][i + 1]", "c[0][j]"});
        return any({"c[i * pitch + j]", "c[i * pitch + j]", "c[j * pitch + i]", "c[j]"});
    }

    std::string update() {
        const std::string store = fmt::format("{} {} {};", target(), any({"=", "+=", "+="}), value());
        return chance(10)
                   ? fmt::format("if ({} < {}) {}", element("a", counters_), element("b", counters_), store)
                   : store;
    }

    std::string with_inner_loop() {
        if (chance(2))
            return (chance(2) ? update() : "") + loop("k", [&] { return update(); }) +
                   (chance(4) ? update() : "");
        const std::string sum =
            loop("k", [&] { return "sum += " + value() + ";" + (chance(6) ? update() : ""); });
        return fmt::format("T sum = 0; {} {} = sum;", sum, target());
    }

    std::mt19937& random_;
    bool matrices_;
    bool in_memory_;
    std::vector<std::string> counters_;
};

std::string function_source(const std::string& name, const std::string& element, const std::string& body) {
    return fmt::format("#define T {1}\n"
                       "struct {0}_arguments {{ int n, m, pitch, flag; T *a, *b, *c, **rows; }};\n"
                       "void {0}(struct {0}_arguments* p) {{\n"
                       "  int n = p->n, m = p->m, pitch = p->pitch, flag = p->flag;\n"
                       "  {2}\n"
                       "}}\n"
                       "#undef T\n",
                       name, element, body);
}

} // namespace

std::string kernel_source(const std::string& name, const std::string& element, std::mt19937& random) {
    return function_source(name, element,
                           "T *a = p->a, *b = p->b, *c = p->c;\n  " + Writer(random, false).nest());
}

std::string matrix_kernel_source(const std::string& name, const std::string& element, std::mt19937& random) {
    return function_source(name, element,
                           fmt::format("static T a[32][40], b[32][40], c[32][40];\n"
                                       "  __builtin_memcpy(a, p->a, sizeof a);\n"
                                       "  __builtin_memcpy(b, p->b, sizeof b);\n"
                                       "  __builtin_memcpy(c, p->c, sizeof c);\n"
                                       "  {}\n"
                                       "  __builtin_memcpy(p->c, c, sizeof c);",
                                       Writer(random, true).nest()));
}

} // namespace halo
