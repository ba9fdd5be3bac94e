/* CLOCK_BOOTTIME for the price of reading the CPU's counter. Each thread pairs the two at most a
 * millisecond before, so the error stays near that of the pairing. */
#ifndef GP_ROCTRACER_CLOCK_H
#define GP_ROCTRACER_CLOCK_H

#include "format/clock.h"
#include "support/macros.h"

#define GP_RT_RATE_BITS 32

/* It starts zeroed. */
struct gp_rt_clock {
    struct gp_clock_pair paired;
    uint64_t rate;   /* ns per tick, in fixed point */
    uint64_t window; /* for how many ticks the pair is good */
    uint64_t latest_ns;
};

uint64_t gp_rt_read_clock_slowly(struct gp_rt_clock *clock);

/* It never goes back. */
static inline uint64_t gp_rt_now(struct gp_rt_clock *clock)
{
    uint64_t ticks = gp_read_counter() - clock->paired.ticks;
    uint64_t ns = GP_LIKELY(ticks < clock->window)
                      ? clock->paired.ns + (ticks * clock->rate >> GP_RT_RATE_BITS)
                      : gp_rt_read_clock_slowly(clock);
    return clock->latest_ns = ns > clock->latest_ns ? ns : clock->latest_ns;
}

#endif
