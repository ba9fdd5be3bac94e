#include "analysis/stack_sums.h"

#include <stdlib.h>

static void add(struct gp_stack_sums *sums, struct gp_stack_total rows)
{
    uint64_t key = (uint64_t)rows.stack << 32 | rows.work;
    uint64_t place = gp_table_get(&sums->total_places, key);
    if (place) {
        sums->totals.items[place - 1].count += rows.count;
        sums->totals.items[place - 1].ns += rows.ns;
    } else {
        *GP_APPEND(sums->totals) = rows;
        gp_table_put(&sums->total_places, key, sums->totals.count);
    }
}

void gp_add_launch(struct gp_stack_sums *sums, const struct gp_work_row *row)
{
    add(sums, (struct gp_stack_total){row->launch.stack, gp_path_of_work(&sums->work, 0, row), 1,
                                      row->end_ns - row->begin_ns});
}

void gp_add_host_sample(struct gp_stack_sums *sums, const struct gp_host_sample_row *row)
{
    add(sums, (struct gp_stack_total){row->stack, 0, 1, row->weight_ns});
}

void gp_save_stack_sums(const struct gp_stack_sums *sums, struct gp_parcel *parcel)
{
    GP_SAVE_EACH (parcel, sums->totals, i) {
        const struct gp_stack_total *total = &sums->totals.items[i];
        GP_SAVE(parcel, *total);
        if (total->work)
            gp_save_text(parcel, gp_path_name(&sums->work, total->work));
    }
}

void gp_merge_stack_sums(struct gp_stack_sums *sums, struct gp_parcel *parcel)
{
    GP_LOAD_EACH (parcel) {
        struct gp_stack_total total;
        GP_LOAD(parcel, total);
        if (total.stack)
            total.stack = parcel->stacks.items[total.stack];
        if (total.work)
            total.work = gp_path_child(&sums->work, 0, gp_next_text(parcel));
        add(sums, total);
    }
}

static void name_frames(struct gp_stack_sums *sums, struct gp_reader *reader,
                        const struct gp_stack_total *total)
{
    struct gp_paths *paths = total->work ? &sums->launches : &sums->host;
    uint32_t path;
    if (total->work) {
        path = gp_path_child(paths, gp_path_of_stack(paths, reader, 0, total->stack),
                             gp_path_name(&sums->work, total->work));
        sums->device_ns += total->ns;
    } else {
        path =
            gp_path_of_sample(paths, reader, &(struct gp_host_sample_row){.stack = total->stack});
        sums->host_samples += total->count;
        sums->cpu_ns += total->ns;
    }
    paths->nodes.items[path].count += total->count;
    paths->nodes.items[path].weight += total->ns;
}

static int by_device_time(const void *left, const void *right)
{
    const struct gp_launch_path *a = left, *b = right;
    return a->total_ns != b->total_ns ? GP_COMPARE(b->total_ns, a->total_ns)
                                      : GP_COMPARE(a->path, b->path);
}

static int by_own_time(const void *left, const void *right)
{
    const struct gp_host_function *a = left, *b = right;
    if (a->self_ns != b->self_ns)
        return GP_COMPARE(b->self_ns, a->self_ns);
    return a->total_ns != b->total_ns ? GP_COMPARE(b->total_ns, a->total_ns)
                                      : strcmp(a->name, b->name);
}

/* A function that is in a stack several times has that sample once. */
static void sum_functions(struct gp_stack_sums *sums)
{
    struct gp_path *nodes = sums->host.nodes.items;
    for (size_t i = 0; i < sums->host.names.count; i++) {
        const struct gp_path_name *name = &sums->host.names.items[i];
        *GP_APPEND(sums->functions) =
            (struct gp_host_function){name->text, .module = name->code ? name->code->path : ""};
    }
    uint64_t *below = gp_allocate(sums->host.nodes.count * sizeof *below);
    for (size_t i = sums->host.nodes.count; i-- > 1;) {
        struct gp_host_function *function = &sums->functions.items[nodes[i].name];
        function->samples += nodes[i].count;
        function->self_ns += nodes[i].weight;
        below[nodes[i].parent] += below[i] += nodes[i].weight;
        uint32_t outer = nodes[i].parent;
        while (outer && nodes[outer].name != nodes[i].name)
            outer = nodes[outer].parent;
        if (!outer)
            function->total_ns += below[i];
    }
    free(below);
}

void gp_finish_stack_sums(struct gp_stack_sums *sums, struct gp_reader *reader)
{
    for (size_t i = 0; i < sums->totals.count; i++)
        name_frames(sums, reader, &sums->totals.items[i]);
    for (uint32_t i = 1; i < sums->launches.nodes.count; i++) {
        const struct gp_path *node = &sums->launches.nodes.items[i];
        if (node->count)
            *GP_APPEND(sums->launch_paths) = (struct gp_launch_path){i, node->count, node->weight};
    }
    if (sums->launch_paths.count)
        qsort(sums->launch_paths.items, sums->launch_paths.count, sizeof(struct gp_launch_path),
              by_device_time);
    if (!sums->host.names.count)
        return;
    sum_functions(sums);
    qsort(sums->functions.items, sums->functions.count, sizeof(struct gp_host_function),
          by_own_time);
}

void gp_free_stack_sums(struct gp_stack_sums *sums)
{
    free(sums->totals.items);
    gp_table_free(&sums->total_places);
    gp_paths_free(&sums->work);
    gp_paths_free(&sums->launches);
    gp_paths_free(&sums->host);
    free(sums->launch_paths.items);
    free(sums->functions.items);
}
