// Prices a large order, through virtual calls to a skewed mix of item types, under changing terms.
#include "invoice.h"
#include "lap.h"

int main(int argc, char** argv) {
    std::vector<std::unique_ptr<Item>> items(lap_setting(argc, argv, 1));
    const int quotes = lap_setting(argc, argv, 2);
    uint64_t seed = 1;
    for (auto& item : items)
        item = random_item(seed);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < quotes; i++) {
            const Terms terms{static_cast<int>(lap_random(&lap) % 40),
                              static_cast<int>(lap_random(&lap) % 25)};
            const Invoice invoice = make_invoice(items, terms);
            sum = lap_checksum(sum, &invoice, sizeof invoice);
        }
        lap_answer(sum);
    }
}
