#include "export/lanes.h"

#include <stdlib.h>

#include "support/memory.h"

static void update(uint64_t *tree, size_t node)
{
    tree[node] = GP_MIN(tree[2 * node], tree[2 * node + 1]);
}

static void widen(struct gp_lanes *lanes)
{
    size_t width = lanes->width ? 2 * lanes->width : 1;
    uint64_t *tree = gp_allocate(2 * width * sizeof *tree);
    for (size_t i = 0; i < lanes->width; i++)
        tree[width + i] = lanes->free_from[lanes->width + i];
    for (size_t node = width - 1; node; node--)
        update(tree, node);
    free(lanes->free_from);
    *lanes = (struct gp_lanes){tree, width};
}

size_t gp_lanes_take(struct gp_lanes *lanes, uint64_t begin, uint64_t end)
{
    if (!lanes->width || lanes->free_from[1] > begin)
        widen(lanes);
    uint64_t *tree = lanes->free_from;
    size_t leaf = 1;
    while (leaf < lanes->width)
        leaf = 2 * leaf + (tree[2 * leaf] > begin);
    /* An empty interval takes room too: a viewer would nest whatever began at the same time. */
    tree[leaf] = GP_MAX(end, begin + 1);
    for (size_t node = leaf / 2; node; node /= 2)
        update(tree, node);
    return leaf - lanes->width;
}

void gp_lanes_free(struct gp_lanes *lanes)
{
    free(lanes->free_from);
    *lanes = (struct gp_lanes){0};
}
