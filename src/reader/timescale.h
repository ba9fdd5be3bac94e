/* Turns the ticks of one run into ns, along straight lines between its clock pairs. */
#ifndef GP_READER_TIMESCALE_H
#define GP_READER_TIMESCALE_H

#include "format/clock.h"
#include "support/memory.h"

#define GP_SLOPE_SHIFT 40

/* Append pairs in any order, then settle it. */
struct gp_timescale {
    GP_ARRAY(struct gp_clock_pair) pairs;
};

/* The line that was last used. Start it zeroed. */
struct gp_clock_line {
    struct gp_clock_pair from;
    uint64_t length; /* in ticks */
    uint64_t slope;
};

void gp_timescale_settle(struct gp_timescale *scale);
uint64_t gp_timescale_search(const struct gp_timescale *scale, struct gp_clock_line *line,
                             uint64_t ticks);

static inline uint64_t gp_scale_ticks(uint64_t ticks, uint64_t slope)
{
    return (uint64_t)(__extension__(unsigned __int128) ticks * slope >> GP_SLOPE_SHIFT);
}

static inline uint64_t gp_ticks_to_ns(const struct gp_timescale *scale, struct gp_clock_line *line,
                                      uint64_t ticks)
{
    if (ticks - line->from.ticks >= line->length)
        return gp_timescale_search(scale, line, ticks);
    return line->from.ns + gp_scale_ticks(ticks - line->from.ticks, line->slope);
}

#endif
