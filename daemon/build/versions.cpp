#include "build/versions.hpp"

#include "base/digest.hpp"

namespace halo {

std::string Versions::hash(const Image& image) {
    Image code = image;
    code.notes = {};
    code.debug = {};
    return digest(encode(code));
}

void Versions::add(const std::string& name, Image image, bool durable) {
    if (durable)
        store_.save_code(key_, name, build_ + encode(image));
    // A running trial may point at the image that is there.
    if (!images_.contains(name))
        images_[name] = std::move(image);
}

bool Versions::has(const std::string& name) {
    if (name.empty() || images_.contains(name))
        return true;
    const std::optional<std::string> stored = store_.code(key_, name);
    if (!stored || !stored->starts_with(build_))
        return false;
    images_.emplace(name, decode<Image>(std::string_view(*stored).substr(build_.size())));
    return true;
}

Version Versions::get(const std::string& name) const {
    return {name, name.empty() ? nullptr : &images_.at(name)};
}

void Versions::keep_only(const std::set<std::string>& names) {
    std::erase_if(images_, [&](const auto& entry) { return !names.contains(entry.first); });
}

} // namespace halo
