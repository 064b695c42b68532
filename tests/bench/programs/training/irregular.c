// Code that branches, calls and follows its data.
#include <stdint.h>
#include <string.h>

struct machine {
    uint64_t stack[16];
    unsigned top;
};

static __attribute__((noinline)) void push(struct machine* machine, uint64_t value) {
    machine->stack[++machine->top % 16] = value;
}

static uint64_t pop(struct machine* machine) {
    return machine->stack[machine->top-- % 16];
}

void interpret(int n, const uint8_t* code, const uint64_t* constants, uint64_t* out) {
    struct machine machine = {0};
    for (int step = 0; step < 8 * n * n; step++) {
        uint8_t word = code[step % 97];
        switch (word % 9) {
        case 0:
            out[word] = pop(&machine);
            break;
        case 1:
            push(&machine, out[word]);
            break;
        case 2:
            push(&machine, pop(&machine) + 1);
            break;
        case 3:
            push(&machine, pop(&machine) * constants[word]);
            break;
        case 4:
            step += (int)(pop(&machine) % 64 == 0);
            break;
        default:
            push(&machine, constants[word]);
        }
    }
}

void count_keys(int n, const uint32_t* keys, const uint32_t* more, uint32_t* table) {
    uint32_t slots = (uint32_t)n * n / 2 + 1;
    memset(table, 0, sizeof *table * 2 * slots);
    for (int i = 0; i < n * n; i++) {
        uint32_t key = 1 + (keys[i] ^ more[i]) % (slots / 3);
        size_t slot = key * 2654435761U % slots;
        while (table[2 * slot] != 0 && table[2 * slot] != key)
            slot = (slot + 1) % slots;
        table[2 * slot] = key;
        table[2 * slot + 1]++;
    }
}

static int ascending(const void* one, const void* other) {
    return *(const double*)one < *(const double*)other;
}

int (*order)(const void*, const void*) = ascending;

static void sift(double* heap, int size, int parent) {
    for (int child; (child = 2 * parent + 1) < size; parent = child) {
        child += child + 1 < size && order(&heap[child], &heap[child + 1]);
        if (!order(&heap[parent], &heap[child]))
            return;
        double moved = heap[parent];
        heap[parent] = heap[child];
        heap[child] = moved;
    }
}

void sort_by_heap(int n, const double* a, const double* b, double* heap) {
    int size = n * n;
    for (int i = 0; i < size; i++)
        heap[i] = a[i] + b[i];
    for (int parent = size / 2; parent >= 0; parent--)
        sift(heap, size, parent);
    while (--size > 0) {
        double top = heap[0];
        heap[0] = heap[size];
        heap[size] = top;
        sift(heap, size, 0);
    }
}

static __attribute__((noinline)) int kind_of(uint8_t letter) {
    return letter < 8 ? 0 : letter < 24 ? 1 : letter == 255 ? 2 : 3;
}

void split_words(int n, const uint8_t* text, const uint8_t* weights, uint32_t* hashes) {
    for (int at = 0, words = 0, end = 8 * n * n; at < end;) {
        int kind = kind_of(text[at]);
        uint32_t hash = 0;
        for (; at < end && kind_of(text[at]) == kind; at++)
            hash = hash * 31 + weights[text[at]];
        if (kind != 0)
            hashes[words++ % n] = hash;
    }
}

static unsigned placements(unsigned all, unsigned columns, unsigned left, unsigned right) {
    unsigned count = columns == all;
    for (unsigned free = all & ~(columns | left | right); free != 0; free &= free - 1) {
        unsigned queen = free & -free;
        count += placements(all, columns | queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return count;
}

void queens(int n, const uint8_t* a, const uint8_t* b, uint32_t* out) {
    *out = placements((1U << n) - 1, 0, a[0] & 1, b[0] & 1);
}

void sparse_product(int n, const double* values, const uint32_t* columns, double* out) {
    for (int row = 0, at = 0; at + 16 < n * n; row++) {
        double sum = 0;
        for (int end = at + 4 + (int)(columns[row] % 12); at < end; at++)
            sum += values[at] * values[columns[at] & 1023];
        out[row] = sum;
    }
}

void edit_distance(int n, const uint8_t* one, const uint8_t* other, int32_t* rows) {
    for (int j = 0; j < n; j++)
        rows[j] = j;
    for (int i = 1; i < n; i++) {
        int32_t* row = rows + (size_t)i * n;
        row[0] = i;
        for (int j = 1; j < n; j++) {
            int gap = 1 + (row[j - 1] < row[j - n] ? row[j - 1] : row[j - n]);
            int change = row[j - n - 1] + (one[i] % 4 != other[j] % 4);
            row[j] = gap < change ? gap : change;
        }
    }
}

void rescale(int n, const uint16_t* samples, const uint16_t* offsets, uint16_t* out) {
    for (int i = 0; i < 4 * n * n; i++)
        out[i] = (uint16_t)((samples[i] + offsets[i]) / n % (n / 3));
}
