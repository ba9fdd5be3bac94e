#include "collector/roster.h"

#include <dirent.h>

#include "format/files.h"
#include "format/liveness.h"

/* Generous, since it is measured across two hosts' clocks. */
#define SILENCE_LIMIT_NS (60 * (int64_t)GP_NS_PER_S)

static enum gp_run_life life_of(const struct gp_run *run)
{
    enum gp_liveness liveness = gp_process_liveness(&run->setup.recorder);
    if (liveness == GP_OUT_OF_SIGHT) {
        uint64_t seen_ns = GP_MAX(run->status.seen.ns, run->setup.started.ns) +
                           (uint64_t)run->setup.realtime_offset_ns;
        bool is_silent = (int64_t)(gp_read_clock(CLOCK_REALTIME) - seen_ns) > SILENCE_LIMIT_NS;
        liveness = is_silent ? GP_DEAD : GP_ALIVE;
    }
    if (liveness == GP_ALIVE && run->status.has_ended != GP_RUN_CLOSED &&
        !(run->setup.flags & GP_RUN_IMPORTED))
        return GP_RUN_LIVES;
    return run->status.has_ended ? GP_RUN_ENDED : GP_RUN_LOST;
}

bool gp_refresh_member(struct gp_member *member)
{
    struct gp_run run;
    /* A collector that is found gone may have ended well after the first reading. */
    for (int reading = 0; !reading || (reading == 1 && member->life == GP_RUN_LOST); reading++) {
        int file = gp_open_run_file(member->path, &run);
        if (file < 0)
            return false;
        close(file);
        member->life = life_of(&run);
    }
    member->recorder = run.setup.recorder;
    member->recorder.host[GP_HOST_SIZE - 1] = 0;
    member->ring_size = run.setup.ring_size;
    member->flags = run.setup.flags;
    member->is_paused = run.status.is_paused;
    return true;
}

static int by_rank(const void *left, const void *right)
{
    const struct gp_member *a = left, *b = right;
    int order = GP_COMPARE(a->recorder.rank, b->recorder.rank);
    return order ? order : strcmp(a->path, b->path);
}

struct gp_roster gp_read_roster(const char *recording)
{
    struct gp_roster roster = {0};
    DIR *listing = opendir(recording);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct gp_member member = {.path = gp_format("%s/%s", recording, entry->d_name)};
        if (*entry->d_name != '.' && gp_refresh_member(&member))
            *GP_APPEND(roster) = member;
        else
            free(member.path);
    }
    if (listing)
        closedir(listing);
    if (roster.count)
        qsort(roster.items, roster.count, sizeof *roster.items, by_rank);
    return roster;
}

void gp_free_roster(struct gp_roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        free(roster->items[i].path);
    free(roster->items);
}
