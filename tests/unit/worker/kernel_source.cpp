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

    std::string nearly_parallel() {
        return fmt::format("for ({} i = {}; i < n; i++) {{ {} }}", counter_type(), mostly("0", {"1", "2"}),
                           chance(2) ? with_scratch() : with_mirror());
    }

private:
    std::string mostly(const std::string& usual, const std::vector<std::string>& others) {
        return chance(6) ? any(others) : usual;
    }
    std::string counter_type() { return any({"int", "long", "long", "unsigned"}); }

    std::string with_scratch() {
        const auto each = [&](const std::string& body) {
            return fmt::format("{} for ({} j = {}; j < {}; j += {}) {{ {} }}",
                               mostly("", {"if (flag)", "if (a[i] * 2 > a[0])"}), counter_type(),
                               mostly("0", {"1", "i"}), mostly("m", {"n", "i", "m - 1 + (m < 1)", "9"}),
                               mostly("1", {"2"}), body);
        };
        const auto slot = [&] {
            return mostly("b[j]", {"b[j + 1]", "b[0]", "b[j & 7]", "b[24 - j]", "a[j]", "b[i]"});
        };
        std::string body =
            mostly("", {"c[i * pitch] += b[2];", "b[1] = a[i];", "if (a[i] > a[1]) continue;"});
        const auto copy = [&](const char* to, const char* from) {
            return fmt::format("__builtin_memmove({}, {}, {} * sizeof(T));", to, from,
                               mostly("m", {"n", "9", "i"}));
        };
        body +=
            chance(5)
                ? copy("b", "a + i")
                : each(fmt::format(
                      "{} {} {} {}; {}", mostly("", {"if (a[j] < a[i])", "if (a[j] < a[i]) break;"}), slot(),
                      mostly("=", {"+="}), any({"0", "a[i + j]", "c[i * pitch + j] * 3"}),
                      chance(2) ? fmt::format("for (int k = 0; k < n; k++) {} += a[k + j];", slot()) : ""));
        if (chance(3))
            body += each(fmt::format("{} += {} + i;", slot(), slot()));
        body +=
            chance(3) ? copy("c + i * pitch", "b") : each(fmt::format("c[i * pitch + j] = {} + 1;", slot()));
        return body + mostly("", {"b[m] = i;", "if (i == 2) b[0] = 5;"});
    }

    std::string with_mirror() {
        const auto place = [&](const char* row, const char* column) {
            const auto shifted = [&](const std::string& index) {
                return chance(12) ? "(" + index + " + 1)" : index;
            };
            return fmt::format("c[{} * {} + {}]", shifted(row), chance(12) ? "23" : "pitch", shifted(column));
        };
        const std::string head = fmt::format(
            "for ({} {}; j++)", counter_type(),
            any({"j = i; j < n", "j = i + 1; j < n", "j = i; j < m", "j = 0; j <= i", "j = 0; j < i",
                 "j = 1; j <= i",
                 any({"j = 0; j < n", "j = 0; j <= i + 1", "j = i - (i > 0); j < n", "j = i; j < i + m"})}));
        return fmt::format("{} {} {{ {} += a[i] + j; {} {} = {} * 2 + i; }}",
                           chance(3) ? place("i", "i") + " += 1;" : "", head, place("i", "j"),
                           chance(4) ? "} " + head + " {" : "", place("j", "i"), place("i", "j"));
    }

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

std::string nearly_parallel_source(const std::string& name, const std::string& element,
                                   std::mt19937& random) {
    return function_source(
        name, element, "T *a = p->a, *b = p->b, *c = p->c;\n  " + Writer(random, false).nearly_parallel());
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
