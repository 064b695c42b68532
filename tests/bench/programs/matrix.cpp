// The textbook product of two square matrices, requested a band of rows at a time.
#include "lap.h"

#include <vector>

class Matrix {
public:
    Matrix(size_t rows, size_t columns) : rows_(rows), columns_(columns), cells_(rows * columns) {}

    size_t rows() const { return rows_; }
    size_t columns() const { return columns_; }
    double& operator()(size_t row, size_t column) { return cells_[row * columns_ + column]; }
    double operator()(size_t row, size_t column) const { return cells_[row * columns_ + column]; }

    void randomise(uint64_t& seed) { lap_fill(cells_.data(), cells_.size(), &seed); }
    uint64_t checksum(uint64_t sum) const {
        return lap_checksum(sum, cells_.data(), cells_.size() * sizeof(double));
    }

private:
    size_t rows_;
    size_t columns_;
    std::vector<double> cells_;
};

void multiply(const Matrix& a, const Matrix& b, Matrix& product) {
    for (size_t i = 0; i < a.rows(); i++) {
        for (size_t j = 0; j < b.columns(); j++) {
            product(i, j) = 0;
            for (size_t k = 0; k < a.columns(); k++)
                product(i, j) += a(i, k) * b(k, j);
        }
    }
}

int main(int argc, char** argv) {
    const int size = lap_setting(argc, argv, 1);
    const int band_rows = lap_setting(argc, argv, 2);
    std::vector<Matrix> bands(size / band_rows, Matrix(band_rows, size));
    Matrix b(size, size);
    Matrix product(band_rows, size);
    uint64_t seed = 1;
    b.randomise(seed);
    for (auto& band : bands)
        band.randomise(seed);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        lap_fill(&b(0, 0), size, &lap);
        for (const auto& band : bands) {
            multiply(band, b, product);
            sum = product.checksum(sum);
        }
        lap_answer(sum);
    }
}
