#pragma once

#include <random>
#include <string>
#include <vector>

namespace halo {

/// Choices that depend on two numbers alone, whichever C++ library makes them.
class Dice {
public:
    Dice(unsigned seed, unsigned stream) {
        std::seed_seq sequence{seed, stream};
        random_.seed(sequence);
    }

    unsigned below(std::size_t limit) { return random_() % limit; }
    bool chance(unsigned one_in) { return below(one_in) == 0; }
    std::string any(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

private:
    std::mt19937 random_;
};

} // namespace halo
