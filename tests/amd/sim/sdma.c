/* The SDMA copy engine (version 4 packets): one thread per queue. */
#include "sim.h"

#include <string.h>

enum {
    NOP = 0,
    COPY = 1,
    FENCE = 5,
    TRAP = 6,
    POLL = 8,
    ATOMIC = 10,
    FILL = 11,
    TIMESTAMP = 13
};
enum {
    COPY_LINEAR = 0,
    COPY_RECT = 4,
    ATOMIC_ADD64 = 47
};
enum {
    SETUP_NS = 1000,
    BYTES_PER_NS = 16
};

struct engine {
    struct queue *q;
    /* Timestamp packets read this and not the host clock, so the ones around a transfer
     * equal the logged begin and end however long the host took to move the bytes. */
    uint64_t time;
    struct transfer open; /* a large transfer comes as several packets and is logged once */
    uint64_t open_begin;
};

static uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1u << count) - 1);
}

static void account(struct engine *e, uint64_t src, uint64_t dst, uint64_t bytes)
{
    if (!e->open.bytes) {
        e->open = (struct transfer){src, dst, 0};
        e->open_begin = e->time;
    }
    e->open.bytes += bytes;
}

static void finish_transfer(struct engine *e)
{
    if (!e->open.bytes)
        return;
    e->time = e->open_begin + SETUP_NS + e->open.bytes / BYTES_PER_NS;
    wait_until(e->time);
    truth_transfer(e->q, "sdma", e->open, e->open_begin, e->time);
    e->open.bytes = 0;
}

static void copy(struct engine *e, uint64_t src, uint64_t dst, uint64_t bytes)
{
    memmove(gpu_ptr(e->q->gpu, dst, bytes), gpu_ptr(e->q->gpu, src, bytes), bytes);
    account(e, src, dst, bytes);
}

/* side points at five dwords: address (2), x and y, z and pitch, slice pitch; all in elements. */
static uint64_t rect_row(const uint32_t *side, unsigned shift, uint64_t y, uint64_t z)
{
    uint64_t pitch = bits(side[3], 13, 19) + 1, slice = bits(side[4], 0, 28) + 1;
    uint64_t element = bits(side[2], 0, 14) + (bits(side[2], 16, 14) + y) * pitch +
                       (bits(side[3], 0, 11) + z) * slice;
    return dword_pair(side) + (element << shift);
}

static void copy_rect(struct engine *e, const uint32_t *p)
{
    unsigned shift = bits(p[0], 29, 3);
    for (uint32_t z = 0; z <= bits(p[12], 0, 11); z++)
        for (uint32_t y = 0; y <= bits(p[11], 16, 14); y++)
            copy(e, rect_row(p + 1, shift, y, z), rect_row(p + 6, shift, y, z),
                 (bits(p[11], 0, 14) + 1) << shift);
}

static void fill(struct engine *e, const uint32_t *p)
{
    uint64_t words = bits(p[4], 0, 30) / 4 + 1;
    uint32_t *dst = gpu_ptr(e->q->gpu, dword_pair(p + 1), words * 4);
    for (uint64_t i = 0; i < words; i++)
        dst[i] = p[3];
    account(e, 0, dword_pair(p + 1), words * 4);
}

/* Returns the packet's length in dwords. */
static unsigned run_packet(struct engine *e, const uint32_t *p)
{
    int gpu = e->q->gpu;
    unsigned op = bits(p[0], 0, 8), sub_op = bits(p[0], 8, 8);
    if (op != COPY && op != FILL)
        finish_transfer(e);

    switch (op) {
    case NOP:
        return 1 + bits(p[0], 16, 14);
    case COPY:
        if (sub_op == COPY_LINEAR) {
            copy(e, dword_pair(p + 3), dword_pair(p + 5), bits(p[1], 0, 30) + 1);
            return 7;
        }
        if (sub_op != COPY_RECT)
            break;
        copy_rect(e, p);
        return 13;
    case FILL:
        fill(e, p);
        return 5;
    case TIMESTAMP:
        STORE((uint64_t *)gpu_ptr(gpu, dword_pair(p + 1), 8), gpu_ticks(gpu, e->time));
        return 3;
    case POLL:
        if (bits(p[0], 31, 1)) { /* otherwise a register poll: the HDP flush */
            queue_poll32(e->q, dword_pair(p + 1), bits(p[0], 28, 3), p[3], p[4]);
            e->time = now_ns();
        }
        return 6;
    case FENCE:
        STORE((uint32_t *)gpu_ptr(gpu, dword_pair(p + 1), 4), p[3]);
        e->time = now_ns();
        return 4;
    case ATOMIC:
        if (bits(p[0], 25, 7) != ATOMIC_ADD64)
            break;
        __atomic_fetch_add((uint64_t *)gpu_ptr(gpu, dword_pair(p + 1), 8), dword_pair(p + 3),
                           __ATOMIC_SEQ_CST);
        e->time = now_ns();
        return 8;
    case TRAP: /* older runtimes leave the event id out; the preceding fence put it in the mailbox
                */
        event_set(p[1] ? p[1] : p[-1]);
        return 2;
    }
    fatal("SDMA queue %u: packet %#x is not simulated", e->q->id, p[0]);
}

void *sdma_main(void *queue)
{
    struct engine e = {.q = queue};
    struct queue *q = queue;
    uint64_t read = 0;

    while (!LOAD(&q->stop)) {
        uint64_t limit = LOAD(q->doorbell); /* a byte count that never wraps */
        if (read >= limit) {
            queue_idle(q);
            continue;
        }
        q->idle_ns = 0;
        e.time = now_ns();
        while (read < limit && !LOAD(&q->stop)) {
            read += 4 * run_packet(&e, (const uint32_t *)((char *)q->ring + read % q->ring_bytes));
            STORE(q->read_ptr, read);
        }
        finish_transfer(&e);
    }
    return NULL;
}
