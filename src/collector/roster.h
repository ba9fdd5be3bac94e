/* The runs of a recording, as far as their run files tell. */
#ifndef GP_COLLECTOR_ROSTER_H
#define GP_COLLECTOR_ROSTER_H

#include "format/run.h"
#include "support/memory.h"

enum gp_run_life {
    GP_RUN_LIVES,
    GP_RUN_ENDED,
    GP_RUN_LOST /* its collector was killed, or its host has fallen silent */
};

struct gp_member {
    char *path;
    struct gp_identity recorder;
    uint64_t ring_size;
    uint32_t flags;
    bool is_paused;
    enum gp_run_life life;
};

/* By rank. */
struct gp_roster {
    struct gp_member *items;
    size_t count;
    size_t capacity;
};

struct gp_roster gp_read_roster(const char *recording);
void gp_free_roster(struct gp_roster *roster);

/* Looks at its run file again; false if that is not sound. */
bool gp_refresh_member(struct gp_member *member);

#endif
