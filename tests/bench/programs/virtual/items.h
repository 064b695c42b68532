#pragma once

#include <cstdint>
#include <memory>

struct Terms {
    int discount_percent;
    int tax_percent;
};

class Item {
public:
    virtual ~Item() = default;
    virtual int64_t cents(const Terms& terms) const = 0;
    virtual int grams() const { return 0; }
    virtual bool taxable() const { return true; }
};

/// Mostly plain goods, as in a real shop.
std::unique_ptr<Item> random_item(uint64_t& seed);
