// Takes the place of the calls that tell an unwinder of code, each of which costs all later throws a lock.

#include <stdlib.h>

void refuse_frame(void) __asm__("__register_frame");
void refuse_frame_info(void) __asm__("__register_frame_info");

void refuse_frame(void) {
    abort();
}

void refuse_frame_info(void) {
    abort();
}
