#pragma once

// The names of the memfds that halod maps into a process. They are macros so that paths can be made of them.
#define HALO_REGION_PREFIX "halo-"
#define HALO_ARENA_NAME HALO_REGION_PREFIX "arena"
#define HALO_RING_NAME HALO_REGION_PREFIX "ring"
