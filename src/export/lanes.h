/* Spreads intervals over lanes so that none overlap within a lane. They may come in any order, but
 * take the fewest lanes in order of their begins. Start it zeroed. */
#ifndef GP_EXPORT_LANES_H
#define GP_EXPORT_LANES_H

#include <stddef.h>
#include <stdint.h>

struct gp_lanes {
    /* A binary tree in an array, rooted at 1. Leaf `width + i` says from when lane i is free, and
     * every other node holds the least of its children. */
    uint64_t *free_from;
    size_t width;
};

/* The first lane that is free from `begin` on; it is then taken until `end`. */
size_t gp_lanes_take(struct gp_lanes *lanes, uint64_t begin, uint64_t end);

void gp_lanes_free(struct gp_lanes *lanes);

#endif
