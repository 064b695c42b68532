#pragma once

#include "items.h"

#include <vector>

struct Invoice {
    int64_t net_cents = 0;
    int64_t tax_cents = 0;
    int64_t grams = 0;
};

Invoice make_invoice(const std::vector<std::unique_ptr<Item>>& items, const Terms& terms);
