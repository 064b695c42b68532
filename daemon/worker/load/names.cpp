#include "worker/load/names.hpp"

#include "base/text.hpp"
#include "shim/abi/file.hpp"

#include <fmt/core.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// Template arguments can double with every few bytes of a symbol, so a longer one goes without them.
constexpr std::size_t longest_expanded = 160;

StringRef text_in(const MDNode* node, unsigned operand) {
    const auto* text = node && operand < node->getNumOperands()
                           ? dyn_cast_or_null<MDString>(node->getOperand(operand))
                           : nullptr;
    return text ? text->getString() : "";
}

/// An alias tag holds the type of the whole object, that of the access, and the offset between them.
std::string describe_access(const MDNode* tag) {
    if (!tag || tag->getOperand(0) == tag->getOperand(1))
        return "a value in memory";
    const std::string type = source_name(text_in(cast<MDNode>(tag->getOperand(0)), 0));
    StringRef name = type;
    name.consume_front("typeinfo name for ");
    return fmt::format("the field at byte {} of {}",
                       mdconst::extract<ConstantInt>(tag->getOperand(2))->getZExtValue(),
                       name.empty() ? "a struct" : name.str());
}

std::string describe_load(const LoadInst& load) {
    const StringRef given = text_in(load.getMetadata(abi::name_metadata), 0);
    APInt offset(64, 0);
    const auto* global = dyn_cast<GlobalVariable>(
        load.getPointerOperand()->stripAndAccumulateConstantOffsets(load.getDataLayout(), offset, true));
    if (!global)
        return given.empty() ? describe_access(load.getMetadata(LLVMContext::MD_tbaa)) : given.str();
    StringRef symbol = global->getName();
    symbol = symbol.substr(0, symbol.rfind(live_suffix));
    // In C, a function's static is called FUNCTION.NAME.
    std::string name = "global " + (symbol.starts_with("_Z") ? source_name(symbol) : symbol.str());
    if (global->getValueType()->isIntegerTy())
        return name;
    return given.starts_with("field ") ? fmt::format("{} of {}", given.str(), name)
                                       : fmt::format("byte {} of {}", offset.getSExtValue(), name);
}

std::string describe_computed(const Instruction& computed) {
    const auto is_size = [](const Value* value) {
        return isa<BinaryOperator>(value) && isa<PtrToIntInst>(cast<User>(value)->getOperand(0));
    };
    if (is_size(&computed))
        return "a container's size in bytes";
    const Value* origin = &computed;
    while (isa<BinaryOperator, CastInst, CmpInst, FreezeInst>(origin) && !is_size(origin)) {
        const auto* step = cast<User>(origin);
        origin = step->getOperand(isa<Constant>(step->getOperand(0)) ? step->getNumOperands() - 1 : 0);
    }
    return (computed.getType()->isIntegerTy(1) ? "a test of " : "a part of ") +
           (isa<LoadInst, Argument>(origin) || is_size(origin) ? describe_value(*origin) : "several values");
}

} // namespace

std::string source_name(StringRef symbol) {
    const std::string plain = symbol.split('.').first.str();
    if (plain.size() <= longest_expanded)
        return short_name(plain);
    ItaniumPartialDemangler demangler;
    const std::unique_ptr<char, decltype(&std::free)> name(
        demangler.partialDemangle(plain.c_str()) ? nullptr : demangler.getFunctionBaseName(nullptr, nullptr),
        &std::free);
    return name ? name.get() : plain;
}

std::string describe_value(const Value& value) {
    if (const auto* load = dyn_cast<LoadInst>(&value))
        return describe_load(*load);
    const auto* argument = dyn_cast<Argument>(&value);
    if (!argument)
        return describe_computed(cast<Instruction>(value));
    const StringRef name =
        text_in(argument->getParent()->getMetadata(abi::name_metadata), argument->getArgNo());
    return "argument " + (name.empty() ? std::to_string(argument->getArgNo() + 1) : name.str());
}

} // namespace halo::worker
