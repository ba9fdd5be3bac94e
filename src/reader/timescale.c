#include "reader/timescale.h"

#include <stdlib.h>

/* A pair is off by tens of ns, which would tilt a shorter line. */
#define SHORTEST_LINE_NS (20 * GP_NS_PER_MS)

static int by_ns(const void *left, const void *right)
{
    const struct gp_clock_pair *a = left, *b = right;
    return GP_COMPARE(a->ns, b->ns);
}

void gp_timescale_settle(struct gp_timescale *scale)
{
    if (!scale->pairs.count)
        *GP_APPEND(scale->pairs) = (struct gp_clock_pair){0, 0};
    struct gp_clock_pair *pairs = scale->pairs.items;
    qsort(pairs, scale->pairs.count, sizeof *pairs, by_ns);
    size_t kept = 1;
    for (size_t i = 1; i < scale->pairs.count; i++) {
        if (pairs[i].ticks <= pairs[kept - 1].ticks || pairs[i].ns == pairs[kept - 1].ns)
            continue;
        if (kept > 1 && pairs[kept - 1].ns - pairs[kept - 2].ns < SHORTEST_LINE_NS)
            kept--;
        pairs[kept++] = pairs[i];
    }
    scale->pairs.count = kept;
}

static uint64_t slope_between(struct gp_clock_pair from, struct gp_clock_pair to)
{
    if (to.ticks == from.ticks)
        return UINT64_C(1) << GP_SLOPE_SHIFT;
    return (uint64_t)((__extension__(unsigned __int128)(to.ns - from.ns) << GP_SLOPE_SHIFT) /
                      (to.ticks - from.ticks));
}

uint64_t gp_timescale_search(const struct gp_timescale *scale, struct gp_clock_line *line,
                             uint64_t ticks)
{
    const struct gp_clock_pair *pairs = scale->pairs.items;
    size_t low = 0, high = scale->pairs.count - 1;
    if (ticks < pairs[low].ticks) {
        uint64_t slope = slope_between(pairs[low], pairs[high]);
        uint64_t before = gp_scale_ticks(pairs[low].ticks - ticks, slope);
        return pairs[low].ns - GP_MIN(before, pairs[low].ns);
    }
    if (ticks >= pairs[high].ticks) {
        *line = (struct gp_clock_line){pairs[high], UINT64_MAX - pairs[high].ticks,
                                       slope_between(pairs[low], pairs[high])};
    } else {
        while (high - low > 1) {
            size_t middle = low + (high - low) / 2;
            *(pairs[middle].ticks <= ticks ? &low : &high) = middle;
        }
        *line = (struct gp_clock_line){pairs[low], pairs[high].ticks - pairs[low].ticks,
                                       slope_between(pairs[low], pairs[high])};
    }
    return line->from.ns + gp_scale_ticks(ticks - line->from.ticks, line->slope);
}
