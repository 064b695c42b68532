// Each family is a shape of loop nest. The dice choose its order of loops, its bounds, its subscripts, its
// operations, its type and its size. A nest reads a and b, and can be repeated on c without leaving the
// normal numbers.

#include "generated.h"

#include "tests/differential/dice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

namespace halo::bench {
namespace {

constexpr unsigned programs_in_a_family = 6;
constexpr double iterations_in_a_lap = 1.5e7;

struct Nest {
    std::string code;
    unsigned size;
    double iterations;
};

std::string loop(std::string_view index, std::string_view first = "0", std::string_view end = "n") {
    return fmt::format("for (int {0} = {1}; {0} < {2}; {0}++)\n", index, first, end);
}

class Writer {
public:
    Writer(unsigned seed, unsigned family) : dice_(seed, family) {}

    /// Sums over k for each i and j.
    Nest contraction() {
        const unsigned n = dice_.chance(4) ? 216 : 80 + 8 * dice_.below(8);
        const std::string term = combination(element("a", "i", "k"), element("b", "k", "j"));
        const std::string columns = dice_.chance(3) ? loop("j", "0", "i") : loop("j");
        std::string code;
        switch (dice_.below(4)) {
        case 0:
            code =
                loop("i") + columns + "{ T sum = 0;\n" + loop("k") + fold("sum", term) + "c[i][j] = sum; }";
            break;
        case 1:
            code = loop("i") + columns + loop("k") + fold("c[i][j]", term);
            break;
        case 2:
            code = loop("i") + loop("k") + columns + fold("c[i][j]", term);
            break;
        default:
            code = loop("k") + loop("i") + columns + fold("c[i][j]", term);
        }
        return {code, n, 1.0 * n * n * n};
    }

    /// Sums over the rows or the columns of a square, or both.
    Nest projection() {
        const unsigned n = side();
        std::string code;
        for (unsigned nest = 0, count = 1 + dice_.below(2); nest < count; ++nest) {
            const std::string result = fmt::format("c[{}][i]", nest);
            const std::string term =
                combination(element("a", "i", "j"), dice_.any({"b[0][j]", "b[0][j]", "b[i][j]"}));
            code += dice_.chance(2) ? loop("i") + "{ T sum = 0;\n" + loop("j") + fold("sum", term) + result +
                                          " = sum; }\n"
                                    : both_loops() + fold(result, term);
        }
        return {code, n, 1.5 * n * n};
    }

    /// Each element of the result has its own of the inputs.
    Nest map() {
        const unsigned n = side();
        std::string code;
        for (unsigned nest = 0, count = 1 + dice_.below(2); nest < count; ++nest) {
            code += both_loops();
            const std::string first = nest == 0 ? element("a", "i", "j") : "c[i][j]";
            code +=
                "c[i][j] = " + combination(first, dice_.any({"b[i][j]", "b[j][i]", "b[0][j]", "b[i][0]"})) +
                ";\n";
        }
        return {code, n, 1.5 * n * n};
    }

    /// Each element is a mean of its neighbours in another square.
    Nest stencil() {
        const unsigned n = side() * 2 / 3;
        const unsigned steps = dice_.chance(2) ? 1 : 4;
        const std::string loops = both_loops("2", "n - 2");
        std::string code = loops + "c[i][j] = " + neighbours("a", false) + ";\n";
        if (steps > 1)
            code = loop("t", "0", "n / 1000 + 4") + "{" + code + loops +
                   "a[i][j] = " + neighbours("c", false) + "; }";
        return {code, n, 3.0 * n * n * steps};
    }

    /// Each element depends on earlier ones of its own square.
    Nest recurrence() {
        const unsigned n = side() * 2 / 3;
        const std::string loops = both_loops("2", "n - 2");
        const std::string earlier =
            dice_.chance(3) ? neighbours("c", true) : dice_.any({"c[i - 1][j] / 2", "c[i][j - 1] / 2"});
        return {loops + "c[i][j] = " + earlier + " + " + element("a", "i", "j") + ";", n, 5.0 * n * n};
    }

    /// Sums over a short range next to each element.
    Nest window() {
        const unsigned n = 128 + 32 * dice_.below(6);
        const bool is_square = dice_.chance(2);
        const unsigned reach = is_square ? 3 + dice_.below(4) : 6 + dice_.below(20);
        const std::string near = is_square ? "a[i + k][j + l]" : dice_.any({"a[i][j + k]", "a[i + k][j]"});
        const std::string term = combination(near, is_square ? "b[k][l]" : "b[0][k]");
        const std::string places = loop("i", "0", "n - w") + loop("j", "0", "n - w");
        const std::string range = loop("k", "0", "w") + (is_square ? loop("l", "0", "w") : "");
        const std::string nest =
            dice_.chance(3) ? range + places + fold("c[i][j]", term)
                            : places + "{ T sum = 0;\n" + range + fold("sum", term) + "c[i][j] = sum; }";
        return {fmt::format("int w = n / {};\n{}", n / reach, nest), n,
                1.0 * n * n * reach * (is_square ? reach : 1)};
    }

    /// Each row or column is worked out from all earlier ones.
    Nest substitution() {
        const unsigned n = 112 + 16 * dice_.below(7);
        const bool by_rows = dice_.chance(2);
        const std::string own = by_rows ? "c[i][j]" : "c[j][i]";
        const std::string factor = element("a", "i", "k");
        const std::string step =
            fmt::format("{} -= {} * {} / 256;\n", own, factor, by_rows ? "c[k][j]" : "c[j][k]");
        const std::string start = loop("i") + loop("j") + "c[i][j] = b[i][j];\n";
        const std::string loops[] = {
            loop("i") + loop("j") + loop("k", "0", "i"), loop("i") + loop("k", "0", "i") + loop("j"),
            loop("j") + loop("i") + loop("k", "0", "i"), loop("k") + loop("i", "k + 1") + loop("j")};
        return {start + loops[dice_.below(4)] + step, n, 0.7 * n * n * n};
    }

    std::string choose_type() { return dice_.any({"double", "double", "float", "unsigned"}); }

private:
    /// From what a core's own cache holds to many times that.
    unsigned side() { return std::array{180U, 300U, 500U, 760U}[dice_.below(4)]; }

    std::string element(std::string_view square, std::string_view row, std::string_view column) {
        return dice_.chance(3) ? fmt::format("{}[{}][{}]", square, column, row)
                               : fmt::format("{}[{}][{}]", square, row, column);
    }

    std::string both_loops(std::string_view first = "0", std::string_view end = "n") {
        return dice_.chance(3) ? loop("j", first, end) + loop("i", first, end)
                               : loop("i", first, end) + loop("j", first, end);
    }

    /// None is a plain product, which the benchmark's kernels have.
    std::string combination(const std::string& one, const std::string& other) {
        return fmt::format(
            fmt::runtime(dice_.any({"({0} + {1}) * {1}", "({0} - {1}) * ({0} + 1)", "{0} * {1} * {1}",
                                    "{0} - 3 * {1}", "({0} > {1} ? {0} : {1})", "{0} * {0} - {1}"})),
            one, other);
    }

    std::string fold(const std::string& sum, const std::string& term) {
        return dice_.chance(6) ? fmt::format("{{ T x = {1}; {0} = x > {0} ? x : {0}; }}\n", sum, term)
                               : sum + " += " + term + ";\n";
    }

    std::string neighbours(std::string_view square, bool weakly) {
        const unsigned count = 3 + dice_.below(5);
        std::vector<std::string> terms;
        while (terms.size() < count) {
            const int row = static_cast<int>(dice_.below(5)) - 2;
            terms.push_back(
                fmt::format("{}[i + {}][j + {}]", square, row, static_cast<int>(dice_.below(5)) - 2));
        }
        return fmt::format("({} + b[i][j]) / {}", fmt::join(terms, " + "), weakly ? 16 : 8);
    }

    Dice dice_;
};

constexpr std::pair<const char*, Nest (Writer::*)()> families[] = {
    {"contraction", &Writer::contraction},  {"projection", &Writer::projection}, {"map", &Writer::map},
    {"stencil", &Writer::stencil},          {"recurrence", &Writer::recurrence}, {"window", &Writer::window},
    {"substitution", &Writer::substitution}};

} // namespace

std::vector<Program> generated_programs(const std::filesystem::path& folder) {
    std::filesystem::create_directories(folder);
    std::vector<Program> programs;
    for (unsigned seed = 1; seed <= programs_in_a_family; ++seed) {
        for (unsigned number = 0; const auto& [family, write] : families) {
            Writer writer(seed, number++);
            const std::string type = writer.choose_type();
            const Nest nest = (writer.*write)();
            const std::string name = fmt::format("{}_{}", family, seed);
            const std::filesystem::path source = std::filesystem::absolute(folder / (name + ".c"));
            std::ofstream(source) << fmt::format(
                "typedef {} T;\nvoid {}(int n, T a[n][n], T b[n][n], T c[n][n]) {{\n{}\n}}\n", type, name,
                nest.code);
            const int calls = std::clamp(static_cast<int>(iterations_in_a_lap / nest.iterations), 4, 200);
            programs.push_back({.name = name,
                                .group = family,
                                .sources = {"training/main.c", source},
                                .args = {std::to_string(nest.size), std::to_string(calls)},
                                .flags = {"-DWORK=" + name, type == "float" ? "-DSINGLE" : "-USINGLE"}});
        }
    }
    return programs;
}

} // namespace halo::bench
