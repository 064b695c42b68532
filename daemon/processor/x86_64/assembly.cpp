#include "processor/x86_64/parts.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/Regex.h>

#include <map>

using namespace llvm;

namespace halo::worker::x86_64 {
namespace {

struct Form {
    const char* mnemonics; ///< a pattern, without the suffix for the size
    unsigned least_operands;
    unsigned written;     ///< how many of the last operands
    StringRef reads = {}; ///< registers that it does not name: 'a' for rax, and so on
    StringRef writes = {};
    bool varies = false; ///< its result is no function of its inputs
};

/// The first that fits counts.
constexpr Form forms[] = {
    {"nop|pause|rep|[lms]fence|lock|int3|ud2|clc|stc|cmc", 0, 0},
    {"cmp|test|bt|prefetch(t[012]|nta|w)|clflush", 1, 0},
    {"mulx", 3, 2, "d"},
    {"xchg|xadd", 2, 2},
    {"cmpxchg", 2, 1, "a", "a"},
    {"mov|movabs|mov[sz][bwl]|movbe|lea|add|adc|ad[co]x|sub|sbb|and|andn|or|xor|imul|sh[lr]d|bs[fr]|bt[src]|"
     "(lz|tz|pop)cnt|crc32|pdep|pext|bzhi|(sh[lr]|sar|ror)x|cmovn?([abgl]e?|[ceopsz])",
     2, 1},
    {"inc|dec|neg|not|bswap|s[ah][lr]|r[oc][lr]|setn?([abgl]e?|[ceopsz])", 1, 1},
    {"i?mul", 1, 0, "a", "ad"},
    {"i?div", 1, 0, "ad", "ad"},
    {"rdtsc", 0, 0, "", "ad", true},
    {"rdtscp", 0, 0, "", "acd", true},
    {"cpuid", 0, 0, "a", "abcd", true},
    {"rdrand|rdseed", 1, 1, "", "", true},
};

/// One name for all widths of a general register: "a", "si" or "r8". Empty for any other, and for those of
/// the stack.
std::string general_register(StringRef name) {
    static const Regex pattern("^([er]?([abcd])x|([abcd])[lh]|[er]?([sd]i)l?|(r[0-9]+)[dwb]?)$");
    SmallVector<StringRef> parts;
    return pattern.match(name, &parts) ? join(drop_begin(parts, 2), "") : "";
}

/// Follows the statements, and holds each to the constraints.
class Checker {
public:
    explicit Checker(const InlineAsm& assembly)
        : is_volatile_(assembly.hasSideEffects()), constraints_(assembly.ParseConstraints()) {}

    bool constraints_are_plain() {
        for (const auto& [number, constraint] : enumerate(constraints_)) {
            for (const StringRef code : constraint.Codes) {
                const std::string fixed = code.starts_with("{") ? general_register(code.trim("{}")) : "";
                if (code == "{memory}")
                    clobbers_memory_ = true;
                else if (code.ends_with("sp}") || code.ends_with("bp}"))
                    return false;
                else if (!fixed.empty() && constraint.Type == InlineAsm::isInput)
                    inputs_[fixed] = number;
                else if (!fixed.empty())
                    outputs_[fixed] = number;
            }
        }
        return true;
    }

    bool accepts(StringRef statement) {
        statement = statement.trim();
        if (statement.starts_with("lock ") || statement.starts_with("lock\t") || statement == "rep nop")
            statement = statement.drop_front(4).trim();
        if (statement.empty())
            return true;
        const StringRef mnemonic = statement.take_until(isSpace);
        const SmallVector<StringRef> operands = split_operands(statement.drop_front(mnemonic.size()));
        const auto* form = find_if(forms, [&](const Form& each) {
            return operands.size() >= each.least_operands &&
                   Regex(("^(" + Twine(each.mnemonics) + ")[bwlq]?$").str()).match(mnemonic);
        });
        if (form == std::end(forms) || (form->varies && !is_volatile_))
            return false;
        const bool touches_memory = !mnemonic.starts_with("lea") && !mnemonic.starts_with("prefetch");
        return all_of(operands, [&](StringRef each) { return may_read(each, touches_memory); }) &&
               all_of(form->reads, [&](char each) { return may_read_register({each}); }) &&
               all_of(ArrayRef(operands).take_back(form->written),
                      [&](StringRef each) { return may_write(each); }) &&
               all_of(form->writes, [&](char each) { return may_write_register({each}); });
    }

private:
    static SmallVector<StringRef> split_operands(StringRef text) {
        SmallVector<StringRef> operands;
        for (text = text.trim(); !text.empty();) {
            std::size_t end = text.find_first_of(",(");
            if (end != StringRef::npos && text[end] == '(')
                end = text.find(',', text.find(')'));
            operands.push_back(text.substr(0, end).trim());
            text = text.substr(end).substr(1);
        }
        return operands;
    }

    /// The n of $n or ${n:size}.
    [[nodiscard]] std::optional<unsigned> number_of(StringRef operand) const {
        static const Regex pattern(R"(^\$([0-9]+|\{[0-9]+(:[bwkq])?\})$)");
        unsigned number = 0;
        StringRef digits = operand.ltrim("${");
        if (!pattern.match(operand) || digits.consumeInteger(10, number) || number >= constraints_.size())
            return std::nullopt;
        return number;
    }

    /// An input may share its register with an output that is not marked as written early.
    [[nodiscard]] bool is_intact(unsigned number) const {
        return constraints_[number].Type != InlineAsm::isInput || !has_written_shared_ ||
               isDigit(constraints_[number].Codes.front().front());
    }

    [[nodiscard]] bool may_read_register(const std::string& name) const {
        return outputs_.contains(name) || (inputs_.contains(name) && is_intact(inputs_.at(name)));
    }

    [[nodiscard]] bool may_read(StringRef operand, bool touches_memory) const {
        static const Regex constant(R"(^(\$\$)?-?(0x[0-9a-f]+|[0-9]+)$)");
        if (const auto number = number_of(operand))
            return is_intact(*number);
        if (operand.starts_with("%"))
            return may_read_register(general_register(operand.drop_front()));
        if (!operand.consume_back(")"))
            return operand.starts_with("$$") && constant.match(operand);
        const auto [offset, parts] = operand.split('(');
        return (!touches_memory || clobbers_memory_) && (offset.empty() || constant.match(offset)) &&
               all_of(split(parts, ','), [&](StringRef part) {
                   return constant.match(part.trim()) || may_read(part.trim(), false);
               });
    }

    bool may_write_operand(unsigned number) {
        const InlineAsm::ConstraintInfo& constraint = constraints_[number];
        if (unsigned tied = 0; !StringRef(constraint.Codes.front()).getAsInteger(10, tied))
            return true;
        has_written_shared_ |= constraint.Type == InlineAsm::isOutput && !constraint.isIndirect &&
                               !constraint.isEarlyClobber && !constraint.hasMatchingInput();
        return constraint.Type != InlineAsm::isInput || (constraint.isIndirect && clobbers_memory_);
    }

    bool may_write_register(const std::string& name) {
        return outputs_.contains(name) && may_write_operand(outputs_.at(name));
    }

    bool may_write(StringRef operand) {
        if (const auto number = number_of(operand))
            return may_write_operand(*number);
        return operand.ends_with(")") || may_write_register(general_register(operand.drop_front()));
    }

    bool is_volatile_;
    InlineAsm::ConstraintInfoVector constraints_;
    std::map<std::string, unsigned> inputs_;  ///< in fixed registers
    std::map<std::string, unsigned> outputs_; ///< the same, and the clobbered ones
    bool clobbers_memory_ = false;
    bool has_written_shared_ = false;
};

} // namespace

bool is_movable_assembly(const CallBase& call) {
    const auto& assembly = *cast<InlineAsm>(call.getCalledOperand());
    Checker checker(assembly);
    if (!isa<CallInst>(call) || assembly.getDialect() != InlineAsm::AD_ATT ||
        !checker.constraints_are_plain())
        return false;
    const std::string text = assembly.getAsmString().lower();
    // This barrier adds nothing to whatever word it finds on the stack.
    static const Regex barrier(R"(^ *lock[; ]+(add|or)[lq] +\$\$0, *-?[0-9]{0,2}\(%rsp\) *$)");
    if (barrier.match(text))
        return true;
    for (const StringRef line : split(text, '\n'))
        for (const StringRef statement : split(line.split('#').first, ';'))
            if (!checker.accepts(statement))
                return false;
    return true;
}

} // namespace halo::worker::x86_64
