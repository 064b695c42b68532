#include "items.h"

#include "lap.h"

namespace {

class Goods : public Item {
public:
    Goods(int price, int quantity) : price_(price), quantity_(quantity) {}
    int64_t cents(const Terms&) const override { return int64_t{price_} * quantity_; }
    int grams() const override { return 250 * quantity_; }

private:
    int price_;
    int quantity_;
};

class SaleGoods : public Goods {
public:
    using Goods::Goods;
    int64_t cents(const Terms& terms) const override {
        return Goods::cents(terms) * (100 - terms.discount_percent) / 100;
    }
};

class Service : public Item {
public:
    explicit Service(int minutes) : minutes_(minutes) {}
    int64_t cents(const Terms&) const override { return (minutes_ + 14) / 15 * 1200; }

private:
    int minutes_;
};

class Voucher : public Item {
public:
    explicit Voucher(int value) : value_(value) {}
    int64_t cents(const Terms&) const override { return -value_; }
    bool taxable() const override { return false; }

private:
    int value_;
};

class Bundle : public Item {
public:
    explicit Bundle(uint64_t& seed) : first_(random_item(seed)), second_(random_item(seed)) {}
    int64_t cents(const Terms& terms) const override {
        return first_->cents(terms) + second_->cents(terms) - 50;
    }
    int grams() const override { return first_->grams() + second_->grams(); }

private:
    std::unique_ptr<Item> first_;
    std::unique_ptr<Item> second_;
};

} // namespace

std::unique_ptr<Item> random_item(uint64_t& seed) {
    const int percentile = lap_random(&seed) % 100;
    const int price = 100 + lap_random(&seed) % 5000;
    const int quantity = 1 + lap_random(&seed) % 6;
    if (percentile < 80)
        return std::make_unique<Goods>(price, quantity);
    if (percentile < 93)
        return std::make_unique<SaleGoods>(price, quantity);
    if (percentile < 97)
        return std::make_unique<Service>(price / 20);
    if (percentile < 99)
        return std::make_unique<Voucher>(price);
    return std::make_unique<Bundle>(seed);
}
