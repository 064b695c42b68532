#include "store/sketch.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>

namespace halo {

std::string sketch_of(std::string_view dna) {
    std::string sketch(64, 0);
    for (std::size_t place = 1; place < dna.size(); ++place) {
        char& count = sketch[(std::uint8_t(dna[place - 1]) * 27U + std::uint8_t(dna[place])) % sketch.size()];
        count = static_cast<char>(std::min(count + 1, CHAR_MAX));
    }
    return sketch;
}

int sketch_distance(std::string_view one, std::string_view other) {
    int distance = 0;
    for (std::size_t place = 0; place < std::min(one.size(), other.size()); ++place)
        distance += std::abs(one[place] - other[place]);
    return distance;
}

} // namespace halo
