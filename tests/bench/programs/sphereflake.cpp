// Ray-traces a fractal of mirrored spheres through a hierarchy of bounding spheres.
#include "lap.h"

#include <cmath>
#include <limits>
#include <vector>

namespace {

constexpr double far_away = std::numeric_limits<double>::infinity();

struct Vec {
    double x, y, z;

    Vec operator+(const Vec& v) const { return {x + v.x, y + v.y, z + v.z}; }
    Vec operator-(const Vec& v) const { return {x - v.x, y - v.y, z - v.z}; }
    Vec operator*(double s) const { return {x * s, y * s, z * s}; }
    double dot(const Vec& v) const { return x * v.x + y * v.y + z * v.z; }
    Vec cross(const Vec& v) const { return {y * v.z - z * v.y, z * v.x - x * v.z, x * v.y - y * v.x}; }
    Vec unit() const { return *this * (1 / std::sqrt(dot(*this))); }
};

struct Ray {
    Vec origin, direction;
};

struct Sphere {
    Vec centre;
    double radius;

    double distance(const Ray& ray) const {
        const Vec offset = centre - ray.origin;
        const double along = offset.dot(ray.direction);
        const double discriminant = along * along - offset.dot(offset) + radius * radius;
        if (discriminant < 0)
            return far_away;
        const double half_chord = std::sqrt(discriminant);
        if (along + half_chord < 0)
            return far_away;
        return along > half_chord ? along - half_chord : 0;
    }
};

struct Hit {
    double distance = far_away;
    const Sphere* sphere = nullptr;
};

class Scene {
public:
    Scene(int levels, int bounces) : bounces_(bounces) { grow({{0, 0, 0}, 1}, {0.36, 0.8, -0.48}, levels); }

    void render(const Vec& eye, int size, int first_row, std::vector<double>& pixels) const {
        const int rows = static_cast<int>(pixels.size()) / size;
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < size; column++) {
                const Vec direction{column - size / 2.0, size / 2.0 - first_row - row, size * 1.3};
                pixels[row * size + column] = shade({eye, direction.unit()}, bounces_);
            }
        }
    }

private:
    // In depth-first order, so that missing a bound is a jump past its subtree.
    struct Node {
        Sphere bound, body;
        size_t next;
    };

    void grow(const Sphere& body, const Vec& up, int levels) {
        const size_t index = nodes_.size();
        nodes_.push_back({{body.centre, body.radius * (levels > 0 ? 2 : 1)}, body, 0});
        const Vec side = up.cross(std::abs(up.x) < 0.9 ? Vec{1, 0, 0} : Vec{0, 1, 0}).unit();
        for (int child = 0; levels > 0 && child < 9; child++) {
            const double angle = child < 6 ? child * M_PI / 3 : (child + 0.25) * 2 * M_PI / 3;
            const Vec around = side * std::cos(angle) + up.cross(side) * std::sin(angle);
            const Vec out = (around + up * (child < 6 ? -0.1 : 1.4)).unit();
            grow({body.centre + out * (body.radius * 4 / 3), body.radius / 3}, out, levels - 1);
        }
        nodes_[index].next = nodes_.size();
    }

    Hit trace(const Ray& ray, bool any_will_do) const {
        Hit hit;
        for (size_t i = 0; i < nodes_.size();) {
            const Node& node = nodes_[i];
            if (node.bound.distance(ray) >= hit.distance) {
                i = node.next;
                continue;
            }
            if (const double distance = node.body.distance(ray); distance < hit.distance) {
                hit = {distance, &node.body};
                if (any_will_do)
                    break;
            }
            i++;
        }
        return hit;
    }

    double shade(const Ray& ray, int bounces) const {
        const Hit hit = trace(ray, false);
        if (!hit.sphere)
            return 0.1;
        const Vec surface = ray.origin + ray.direction * hit.distance;
        const Vec normal = (surface - hit.sphere->centre).unit();
        const Vec above = surface + normal * 1e-9;
        double brightness = normal.dot(light_);
        if (brightness < 0 || trace({above, light_}, true).sphere)
            brightness = 0;
        if (bounces > 0)
            brightness +=
                0.5 * shade({above, ray.direction - normal * (2 * ray.direction.dot(normal))}, bounces - 1);
        return brightness;
    }

    std::vector<Node> nodes_;
    // A unit vector already: clang folds a constant a * b + c as if fused, so unit() would vary by peer.
    Vec light_{-0.48, 0.6, -0.64};
    int bounces_;
};

} // namespace

int main(int argc, char** argv) {
    const Scene scene(lap_setting(argc, argv, 1), lap_setting(argc, argv, 4));
    const int size = lap_setting(argc, argv, 2);
    const int band_rows = lap_setting(argc, argv, 3);
    std::vector<double> pixels(size * band_rows);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        const Vec eye{0.1 * lap_uniform(&lap), 0.2, -4.5};
        uint64_t sum = 0;
        for (int row = 0; row < size; row += band_rows) {
            scene.render(eye, size, row, pixels);
            sum = lap_checksum(sum, pixels.data(), pixels.size() * sizeof(double));
        }
        lap_answer(sum);
    }
}
