#include "shim/plugin/container.hpp"

#include "shim/abi/file.hpp"
#include "shim/plugin/lines.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/Support/raw_ostream.h>

#include <zstd.h>

using namespace llvm;

namespace halo::plugin {
namespace {

/// Loads from a larger table rarely fold, and new code reads the live one anyway.
constexpr unsigned largest_embedded_constant = 2048;

bool holds_label(const Constant& constant) {
    return isa<BlockAddress>(constant) ||
           (!isa<GlobalValue>(constant) && any_of(constant.operand_values(), [](const Value* operand) {
               return holds_label(*cast<Constant>(operand));
           }));
}

std::string compress(StringRef bytes) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), &ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    const size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
    if (ZSTD_isError(size))
        reportFatalUsageError(Twine("halo: cannot compress the IR: ") + ZSTD_getErrorName(size));
    frame.resize(size);
    return frame;
}

} // namespace

bool is_label_table(const GlobalValue& global) {
    const auto* variable = dyn_cast<GlobalVariable>(&global);
    return variable && variable->hasInitializer() && holds_label(*variable->getInitializer());
}

bool worth_embedding(const GlobalValue* global) {
    const auto* variable = dyn_cast<GlobalVariable>(global);
    if (!variable)
        return !global->hasAvailableExternallyLinkage();
    return is_label_table(*variable) || (variable->isConstant() && variable->hasDefinitiveInitializer() &&
                                         variable->getDataLayout().getTypeAllocSize(
                                             variable->getValueType()) <= largest_embedded_constant);
}

GlobalVariable* add_container(Module& module, Module& copy, StringRef names) {
    copy.setModuleInlineAsm("");
    copy.setSourceFileName("");
    for (GlobalVariable& global : make_early_inc_range(copy.globals()))
        if (global.getName().starts_with("llvm."))
            global.eraseFromParent();
    keep_only_lines(copy);

    std::string bitcode;
    raw_string_ostream stream(bitcode);
    WriteBitcodeToFile(copy, stream);

    const std::string names_frame = compress(names);
    const std::string bitcode_frame = compress(bitcode);
    const abi::Container header{abi::container_magic, abi::container_version, LLVM_VERSION_MAJOR,
                                static_cast<uint32_t>(names_frame.size()),
                                static_cast<uint32_t>(bitcode_frame.size())};
    const std::string bytes =
        std::string(reinterpret_cast<const char*>(&header), sizeof header) + names_frame + bitcode_frame;

    Constant* content = ConstantDataArray::getString(module.getContext(), bytes, false);
    auto* container =
        new GlobalVariable(module, content->getType(), true, GlobalValue::PrivateLinkage, content, "halo.ir");
    container->setSection(abi::container_section);
    container->setAlignment(Align(1));
    return container;
}

} // namespace halo::plugin
