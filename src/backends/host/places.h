/* What lies at an address of this process's code. It is cached until a library comes or goes. */
#ifndef GP_HOST_PLACES_H
#define GP_HOST_PLACES_H

#include <stdatomic.h>

#include "backends/host/cfi.h"
#include "support/macros.h"

enum gp_owner {
    GP_OF_PROGRAM,
    GP_OF_RUNTIME, /* which has the entry points that launch work */
    GP_OF_TRACING, /* a vendor's library between the runtime and a back end */
    GP_OF_GPUPROF
};

struct gp_place {
    uint64_t frame; /* see gp_frame */
    struct gp_step step;
    uint8_t owner;
};

/* A line of the processor's cache. Readers take no lock: they see whether `version` has changed. */
struct gp_cached_place {
    _Alignas(64) _Atomic uint32_t version; /* odd while it is being written */
    uint32_t generation;
    uint64_t pc;
    struct gp_place place;
};

#define GP_PLACE_CACHE_BITS 14

extern struct gp_cached_place gp_place_cache[1 << GP_PLACE_CACHE_BITS]
    __attribute__((visibility("hidden")));

bool gp_start_places(void);

/* Stands for the set of libraries that are loaded now; 0 if the loader does not answer. */
uint32_t gp_library_generation(void);

struct gp_place gp_find_place_slowly(uint64_t pc, uint32_t generation);

/* An address may be in this entry or the next. */
static inline struct gp_cached_place *gp_entries_for(uint64_t pc)
{
    return &gp_place_cache[pc * UINT64_C(0x9e3779b97f4a7c15) >> (64 - GP_PLACE_CACHE_BITS) & ~1U];
}

__attribute__((no_sanitize("thread"))) static inline void
gp_find_place(uint64_t pc, uint32_t generation, struct gp_place *place)
{
    const struct gp_cached_place *entry = gp_entries_for(pc);
    if (GP_UNLIKELY(entry->pc != pc))
        entry++;
    uint32_t version = atomic_load_explicit(&entry->version, memory_order_acquire);
    bool matches = entry->pc == pc && entry->generation == generation;
    *place = entry->place;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (!matches || (version & ~1U) != atomic_load_explicit(&entry->version, memory_order_relaxed))
        *place = gp_find_place_slowly(pc, generation);
}

#endif
