/* For the files that add to struct gp_idle. */
#ifndef GP_ANALYSIS_IDLE_SUMS_H
#define GP_ANALYSIS_IDLE_SUMS_H

#include "analysis/idle/idle.h"

/* A name without an id is "" or "other". */
static inline struct gp_gaps *gp_gaps_of_name(struct gp_idle_sum *sum, struct gp_name name)
{
    size_t key = name.id ? name.id + (size_t)1 : name.size > 0;
    uint32_t *place = GP_AT(sum->places, key);
    if (!*place) {
        GP_APPEND(sum->names)->name = name.id ? name.text : key ? "other" : "";
        *place = (uint32_t)sum->names.count;
    }
    return &sum->names.items[*place - 1].gaps;
}

static inline void gp_add_gaps(struct gp_gaps *into, const struct gp_gaps *from)
{
    into->count += from->count;
    into->total_ns += from->total_ns;
    into->warm_up_count += from->warm_up_count;
    into->warm_up_ns += from->warm_up_ns;
}

static inline void gp_keep_worst(struct gp_idle_sum *sum, const struct gp_idle_stretch *stretch)
{
    if (stretch->idle_ns > sum->worst.idle_ns)
        sum->worst = *stretch;
}

static inline void gp_keep_costliest(struct gp_overhead *overhead, uint64_t added_ns,
                                     uint64_t start_ns)
{
    if (added_ns > overhead->added_ns) {
        overhead->added_ns = added_ns;
        overhead->start_ns = start_ns;
    }
}

#endif
