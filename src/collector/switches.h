/* Pauses and resumes the agents of a run, and logs when. */
#ifndef GP_COLLECTOR_SWITCHES_H
#define GP_COLLECTOR_SWITCHES_H

#include <stdbool.h>
#include <stdint.h>

struct gp_run_folder;

/* Start it zeroed. */
struct gp_switch_file {
    uint64_t count;
    int file; /* if it is open; the run folder flushes and closes it */
    bool is_open;
    bool has_failed;
};

/* Switches all agents, at once; those that have switched themselves only if it `is_order`. It may
 * be called before the program starts. */
void gp_pause_run(struct gp_run_folder *folder, bool pauses, bool is_order);

/* A process whose back ends have not yet followed the last switch, or 0. */
uint32_t gp_find_straggler(const struct gp_run_folder *folder);

#endif
