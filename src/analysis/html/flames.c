/* Trees for flame graphs, as [depth, weight with all below, name] in pre-order. */
#include <stdlib.h>

#include "analysis/html/overview_state.h"

#define MOST_NODES 5000
#define NODE_BYTES 24 /* beside its name */

struct node {
    uint64_t weight;
    uint32_t path, depth;
    struct node *child, *sibling;
};

/* A parent comes before its children. */
static int by_weight(const void *left, const void *right)
{
    const struct node *a = *(void *const *)left, *b = *(void *const *)right;
    return a->weight != b->weight ? GP_COMPARE(b->weight, a->weight) : GP_COMPARE(a->path, b->path);
}

/* Links the heaviest, as many as there is room for. Returns how many with a weight are left out. */
static size_t link_nodes(struct node *nodes, const struct gp_paths *paths, uint64_t room)
{
    struct node **order = gp_allocate(paths->nodes.count * sizeof(void *));
    size_t count = 0, kept = 0;
    for (uint32_t i = (uint32_t)paths->nodes.count; i-- > 1;) {
        nodes[i].path = i;
        nodes[i].weight += paths->nodes.items[i].weight;
        nodes[paths->nodes.items[i].parent].weight += nodes[i].weight;
        if (nodes[i].weight)
            order[count++] = &nodes[i];
    }
    qsort(order, count, sizeof(void *), by_weight);
    for (uint64_t used = 0; kept < GP_MIN(count, MOST_NODES) && used < room; kept++) {
        struct node *node = order[kept];
        node->depth = nodes[paths->nodes.items[node->path].parent].depth + 1;
        used += NODE_BYTES + gp_json_text_size(gp_path_name(paths, node->path));
    }
    for (size_t i = kept; i--;) {
        struct node *parent = &nodes[paths->nodes.items[order[i]->path].parent];
        order[i]->sibling = parent->child;
        parent->child = order[i];
    }
    free(order);
    return count - kept;
}

static void put_flame(struct gp_json *json, const char *title, const char *unit,
                      const struct gp_paths *paths, uint64_t room)
{
    if (paths->nodes.count < 2)
        return;
    struct node *nodes = gp_allocate(paths->nodes.count * sizeof *nodes);
    gp_json_open(json, NULL, '{');
    gp_json_text(json, "title", title);
    gp_json_text(json, "unit", unit);
    gp_json_number(json, "left_out", link_nodes(nodes, paths, room));
    gp_json_number(json, "total", nodes->weight);
    gp_json_open(json, "nodes", '[');
    for (const struct node *node = nodes->child; node;) {
        gp_json_open(json, NULL, '[');
        gp_json_number(json, NULL, node->depth - 1);
        gp_json_number(json, NULL, node->weight);
        gp_json_text(json, NULL, gp_path_name(paths, node->path));
        gp_json_close(json, ']');
        if (node->child) {
            node = node->child;
            continue;
        }
        while (node->path && !node->sibling)
            node = &nodes[paths->nodes.items[node->path].parent];
        node = node->sibling;
    }
    gp_json_close(json, ']');
    gp_json_close(json, '}');
    free(nodes);
}

static struct gp_paths paths_of_samples(const struct gp_summary *summary)
{
    struct gp_paths paths = {.is_bounded = true};
    for (size_t i = 0; i < summary->hot.spots.count; i++) {
        const struct gp_spot *spot = summary->hot.spots.items[i];
        const struct gp_hot_kernel *kernel = spot->kernel;
        struct gp_sample what = {.flags = kernel->is_of_runtime ? GP_SAMPLE_OF_RUNTIME : 0};
        uint32_t path = gp_path_of_kernel_sample(
            &paths, summary->reader,
            &(struct gp_sample_row){&what, .location = spot->location, .kernel = kernel->name,
                                    .short_name = kernel->short_name, .symbol = kernel->symbol});
        paths.nodes.items[path].weight += spot->heat.samples;
    }
    return paths;
}

void gp_json_flames(struct gp_json *json, const struct gp_summary *summary, uint64_t bytes_each)
{
    struct gp_paths samples = paths_of_samples(summary);
    gp_json_open(json, "flames", '[');
    put_flame(json, "Device time by range", "ns", &summary->overview->owners, bytes_each);
    put_flame(json, "Device time by call path", "ns", &summary->stacks.launches, bytes_each);
    put_flame(json, "CPU time by call path", "ns", &summary->stacks.host, bytes_each);
    put_flame(json, "Samples of kernels", "samples", &samples, bytes_each);
    gp_json_close(json, ']');
    gp_paths_free(&samples);
}
