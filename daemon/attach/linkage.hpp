#pragma once

#include "sample/unwinder.hpp"
#include "target/arena.hpp"

#include <set>

namespace halo {

/// How the loader has joined the files of one process, as far as new code may rely on that.
///
/// A library *lasts* if the executable needs it, directly or not. Such a library is never unloaded, and none
/// that is loaded later comes before it in a search for a symbol.
class Linkage final : public Surroundings {
public:
    /// The image must outlive the object. Its libraries must have been loaded.
    explicit Linkage(const ProcessImage& image) : image_(image) {}

    /// Those that halo-cc has built, the executable included.
    [[nodiscard]] std::vector<const Module*> lasting_modules();
    /// Null unless it has that one, and it lasts.
    [[nodiscard]] const Module* find(const Library& library);
    /// The same, but it throws.
    [[nodiscard]] const Module& module_of(const Library& library);

    std::uint64_t bias_of(const Library& library) override { return module_of(library).bias; }
    bool lasts(std::uint64_t bias) override { return lasting_biases().contains(bias); }
    std::uint64_t will_bind(std::uint64_t slot, std::uint64_t held) override;

private:
    const std::set<std::uint64_t>& lasting_biases();
    /// The lazy slots of a module whose symbol only one file defines, with that definition, if that file
    /// lasts.
    std::map<std::uint64_t, std::uint64_t> foresee(const Module& module);

    const ProcessImage& image_;
    std::optional<std::set<std::uint64_t>> lasting_;
    std::map<std::uint64_t, std::map<std::uint64_t, std::uint64_t>> foreseen_; ///< by the bias of the module
};

} // namespace halo
