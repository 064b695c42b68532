#include "invoice.h"

Invoice make_invoice(const std::vector<std::unique_ptr<Item>>& items, const Terms& terms) {
    Invoice invoice;
    for (const auto& item : items) {
        const int64_t cents = item->cents(terms);
        invoice.net_cents += cents;
        if (item->taxable())
            invoice.tax_cents += cents * terms.tax_percent / 100;
        invoice.grams += item->grams();
    }
    return invoice;
}
