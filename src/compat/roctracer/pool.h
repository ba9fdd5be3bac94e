/* How a record reaches a client.
 *
 *     thread -> its own chunk -> the pool's queue -> the pool's thread -> the client's buffer
 *
 * A thread fills a chunk without a lock, and takes the lock only to queue it. The pool's thread
 * copies queued chunks into the client's two buffers, and for a flush also what the open chunks
 * have so far. So the records of one thread keep their order. */
#ifndef GP_ROCTRACER_POOL_H
#define GP_ROCTRACER_POOL_H

#include <pthread.h>

#include "compat/roctracer/parts.h"

#define GP_RT_CLOSED (UINT32_C(1) << 31)
#define GP_RT_PREFETCHED 8 /* records ahead, whose lines the pool's thread was the last to read */

struct gp_rt_chunk {
    struct gp_rt_chunk *next; /* among the open, the queued or the spare */
    struct gp_rt_pool *pool;  /* NULL once that is gone: the chunk is then its thread's to free */
    /* The pool's thread's */
    struct gp_rt_chunk *next_in_round;
    uint32_t taken, limit;
    /* The records that are whole. With GP_RT_CLOSED added, no more can be. */
    _Alignas(64) _Atomic uint32_t used;
    uint32_t room;
    _Alignas(64) activity_record_t records[];
};

/* All is under the lock, unless it says otherwise. */
struct gp_rt_pool {
    struct gp_rt_pool *next;
    uint32_t serial;
    roctracer_properties_t properties;
    size_t capacity; /* of a buffer, in records */
    uint32_t chunk_room;
    char *memory;
    /* A forked child starts the rest afresh. */
    struct gp_rt_flow {
        pthread_cond_t changed;
        unsigned holders; /* its thread, and those that wait */
        bool has_thread;
        bool is_closing;
        bool is_closed;
        struct gp_rt_chunk *open, *first_queued, *last_queued, *spare;
        size_t queued; /* records, with those that are being copied */
        unsigned spare_count;
        uint64_t flushes_asked, flushes_done;
        const struct gp_rt_pool *awaited; /* by its callback */
        /* Its thread's, without the lock */
        size_t filled;
        bool uses_second_buffer;
    } flow;
};

/* ---- pools.c, with the lock ---- */

struct gp_rt_pool *gp_rt_open_pool_of(uint32_t serial); /* NULL if it has been closed */
/* For a change. False if `deadline` has passed, which may be NULL. */
bool gp_rt_await(struct gp_rt_pool *pool, const struct timespec *deadline);
void gp_rt_release_pool(struct gp_rt_pool *pool);

/* ---- delivery.c: the pool's thread ---- */

/* With the lock. Starts it if need be, and is false if that fails. */
bool gp_rt_wake(struct gp_rt_pool *pool);
bool gp_rt_has_enough_to_copy(const struct gp_rt_pool *pool);
/* Without the lock: has the client's allocator provide the buffers, or for 0 free them. */
void gp_rt_resize_buffers(struct gp_rt_pool *pool, size_t size);

/* ---- lanes.c ---- */

/* Makes the first lane that of the route's pool, with room for `count` records. It may wait for the
 * pool's callback. False if the route has no pool, or there is no memory. */
bool gp_rt_prepare_lane(struct gp_rt_thread *thread, const struct gp_rt_route *route,
                        uint32_t count);
void gp_rt_close_lanes(struct gp_rt_thread *thread);

/* Stores `record`, directly after `prefix` unless that is NULL. */
static inline void gp_rt_store(struct gp_rt_thread *thread, const struct gp_rt_route *route,
                               const activity_record_t *prefix, const activity_record_t *record)
{
    uint32_t count = prefix ? 2 : 1;
    do {
        struct gp_rt_chunk *chunk = thread->lanes[0].chunk;
        if (GP_UNLIKELY(!chunk || thread->lanes[0].pool != gp_rt_pool_of(route)))
            continue;
        uint32_t used = atomic_load_explicit(&chunk->used, memory_order_relaxed);
        if (GP_UNLIKELY(used + count > chunk->room))
            continue;
        activity_record_t *slot = &chunk->records[used];
        __builtin_prefetch((void *)((uintptr_t)slot + GP_RT_PREFETCHED * sizeof *slot), 1);
        if (prefix)
            *slot++ = *prefix;
        *slot = *record;
        /* It fails only if the pool has just been closed, and the route may have another. */
        if (atomic_compare_exchange_strong_explicit(&chunk->used, &used, used + count,
                                                    memory_order_release, memory_order_relaxed))
            return;
    } while (gp_rt_prepare_lane(thread, route, count));
}

#endif
