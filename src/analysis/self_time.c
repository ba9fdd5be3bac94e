#include "analysis/self_time.h"

#include <stdlib.h>

static uint32_t take_spare(struct gp_self_time *state)
{
    uint32_t taken = state->spare;
    if (taken) {
        state->spare = state->pool.items[taken].below;
        return taken;
    }
    taken = (uint32_t)GP_MAX(state->pool.count, 1);
    (void)GP_AT(state->pool, taken);
    return taken;
}

uint64_t gp_self_time_of(struct gp_self_time *state, const struct gp_range_row *row)
{
    const struct gp_span *span = &row->span;
    uint32_t *top = GP_AT(state->tops, span->thread->index);
    uint64_t duration = span->end_ns - span->begin_ns, inside = 0;
    while (*top && state->pool.items[*top].begin_ns >= span->begin_ns) {
        uint32_t taken = *top;
        struct gp_siblings *children = &state->pool.items[taken];
        inside += children->total_ns;
        *top = children->below;
        children->below = state->spare;
        state->spare = taken;
    }
    if (*top && state->pool.items[*top].depth >= row->depth) {
        state->pool.items[*top].depth = row->depth;
        state->pool.items[*top].total_ns += duration;
    } else if (row->depth) {
        uint32_t added = take_spare(state);
        state->pool.items[added] = (struct gp_siblings){span->begin_ns, duration, row->depth, *top};
        *top = added;
    }
    return duration - GP_MIN(inside, duration);
}

void gp_self_time_free(struct gp_self_time *state)
{
    free(state->pool.items);
    free(state->tops.items);
}
