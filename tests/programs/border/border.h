#pragma once

#include "../subject.h"

#include <stddef.h>

enum { KEY_SIZE = 256, KEY_BYTE = 0x5c };

struct Box {
    const uint64_t* content;
};

// other.c
void wipe(void* bytes, size_t size);
extern void (*volatile wipe_by_pointer)(void* bytes, size_t size);
void keep_alive(const void* object);
unsigned one_less(unsigned count);
void store_as_real(void* place, int value);
int sum_of(int a, int b);
void* allocate(size_t size);
void release(void* block);
char edition(int place);
int has_canary(void);
uint64_t mix_in_a_table(uint64_t seed);

// main.c
void store_real(float* place, float value);

// plain.c, which is built without Halo
void fill_key(unsigned char* key);
int key_is_left(void);
struct Box* new_box(void);
void collect(void);
void change_canary(char* buffer);
int notices_a_changed_canary(uint64_t (*work)(int), int question);
uint64_t nanoseconds(void);
