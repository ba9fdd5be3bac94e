/* The log of when a run was paused and resumed. */
#ifndef GP_COLLECTOR_SWITCH_LOG_H
#define GP_COLLECTOR_SWITCH_LOG_H

#include <stdbool.h>
#include <stdint.h>

#define GP_SWITCH_LOG_SHARE 32 /* under a ring the log takes at most its size over this */

struct gp_run_folder;

/* Start it zeroed. */
struct gp_switch_file {
    uint64_t count;
    int file; /* if it is open; the run folder flushes and closes it */
    bool is_open;
    bool has_failed;
};

/* For each change of the run's position, once the switchboard has it. */
void gp_write_switch(struct gp_switch_file *log, struct gp_run_folder *folder, uint32_t position);

#endif
