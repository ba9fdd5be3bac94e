/* The part of each range that no range inside it covers. Start it zeroed. */
#ifndef GP_ANALYSIS_SELF_TIME_H
#define GP_ANALYSIS_SELF_TIME_H

#include "reader/reader.h"
#include "support/memory.h"

/* Ranges of one depth that have ended and whose parent has not. */
struct gp_siblings {
    uint64_t begin_ns; /* of the first */
    uint64_t total_ns;
    uint32_t depth;
    uint32_t below; /* the next in its thread's stack, or in the spare ones; 0 for none */
};

/* Threads share one pool, so that one with no open range costs four bytes. */
struct gp_self_time {
    GP_ARRAY(struct gp_siblings) pool;
    GP_ARRAY(uint32_t) tops; /* by thread */
    uint32_t spare;
};

/* Takes the ranges that nest, without marks, in the reader's order. */
uint64_t gp_self_time_of(struct gp_self_time *state, const struct gp_range_row *row);

void gp_self_time_free(struct gp_self_time *state);

#endif
