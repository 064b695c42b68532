#include "worker/load/stamps.hpp"

#include <llvm/IR/Constants.h>

using namespace llvm;

namespace halo::worker {

bool is_unchanged(const Constant& constant, StringRef bytes, const DataLayout& layout) {
    Type* type = constant.getType();
    bytes = bytes.take_front(layout.getTypeStoreSize(type));
    if (constant.isNullValue() || isa<UndefValue>(constant))
        return bytes.find_first_not_of('\0') == StringRef::npos;
    if (const auto* data = dyn_cast<ConstantDataSequential>(&constant))
        return data->getRawDataValues() == bytes;
    if (isa<ConstantInt, ConstantFP>(constant)) {
        const APInt bits = isa<ConstantInt>(constant)
                               ? cast<ConstantInt>(constant).getValue()
                               : cast<ConstantFP>(constant).getValue().bitcastToAPInt();
        return !type->isVectorTy() &&
               StringRef(reinterpret_cast<const char*>(bits.getRawData()), bytes.size()) == bytes;
    }
    if (!isa<ConstantAggregate>(constant))
        return true;
    auto* fields = dyn_cast<StructType>(type);
    return all_of(seq(constant.getNumOperands()), [&](unsigned number) {
        const auto& part = *cast<Constant>(constant.getOperand(number));
        const std::uint64_t offset = fields ? layout.getStructLayout(fields)->getElementOffset(number)
                                            : number * layout.getTypeAllocSize(part.getType());
        return is_unchanged(part, bytes.substr(offset), layout);
    });
}

} // namespace halo::worker
