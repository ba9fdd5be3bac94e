#include "collector/drains.h"

#include "collector/drain.h"
#include "support/message.h"

#define MAX_NEW_NUMBERS 65536 /* at a time; the program can write over the count */

struct gp_drains {
    struct gp_run_folder *folder;
    struct gp_workbench bench;
    GP_ARRAY(struct gp_drain *) drains;
    GP_ARRAY(uint32_t) awaited; /* numbers that were taken, of spools not yet seen */
    uint32_t numbers_seen;
    bool is_stuck; /* a stream could not be written */
};

static void find_new_spools(struct gp_drains *all)
{
    uint32_t taken = all->folder->shared->numbers_taken;
    while (all->numbers_seen < taken && all->awaited.count < MAX_NEW_NUMBERS)
        *GP_APPEND(all->awaited) = ++all->numbers_seen;
    size_t kept = 0;
    for (size_t i = 0; i < all->awaited.count; i++) {
        struct gp_drain *drain = gp_drain_open(all->folder, all->awaited.items[i]);
        if (drain)
            *GP_APPEND(all->drains) = drain;
        else
            all->awaited.items[kept++] = all->awaited.items[i];
    }
    all->awaited.count = kept;
}

static void drain_all(struct gp_drains *all, enum gp_drain_depth depth, bool checks_life)
{
    size_t kept = 0;
    all->is_stuck = false;
    for (size_t i = 0; i < all->drains.count; i++) {
        struct gp_drain *drain = all->drains.items[i];
        bool is_gone = checks_life && !gp_drain_image_is_alive(drain);
        bool is_written = gp_drain(drain, &all->bench, is_gone ? GP_DRAIN_ALL : depth);
        all->is_stuck |= !is_written;
        if (is_gone && is_written)
            gp_drain_close(drain);
        else
            all->drains.items[kept++] = drain;
    }
    all->drains.count = kept;
}

struct gp_drains *gp_open_drains(struct gp_run_folder *folder)
{
    struct gp_drains *all = gp_allocate(sizeof *all);
    all->folder = folder;
    return all;
}

void gp_drain_round(struct gp_drains *all, bool beats, bool checks_life)
{
    find_new_spools(all);
    /* Local disks are often wiped when a job ends. */
    bool copies_open = beats && all->folder->spools_elsewhere;
    if (beats || !all->is_stuck)
        drain_all(all, copies_open ? GP_DRAIN_OPEN_TOO : GP_DRAIN_SEALED, checks_life);
}

void gp_close_drains(struct gp_drains *all)
{
    /* A process that is still alive keeps its spool, where the reader will find the rest. */
    find_new_spools(all);
    drain_all(all, GP_DRAIN_OPEN_TOO, true);
    if (all->is_stuck)
        gp_message("cannot write to %s: %s; what was not compressed stays in %s", all->folder->path,
                   strerror(all->bench.write_error), all->folder->spool_path);
    for (size_t i = 0; i < all->drains.count; i++)
        gp_drain_close(all->drains.items[i]);
    free(all->drains.items);
    free(all->awaited.items);
    gp_workbench_free(&all->bench);
    free(all);
}
