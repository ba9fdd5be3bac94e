/* The log of when a run was paused and resumed. */
#ifndef GP_COLLECTOR_SWITCH_LOG_H
#define GP_COLLECTOR_SWITCH_LOG_H

#include <stdbool.h>
#include <stdint.h>

#define GP_SWITCH_LOG_SHARE 32 /* under a ring the log takes at most its size over this */

struct gp_run_folder;

/* Start it zeroed. */
struct gp_switch_log {
    uint64_t count;
    bool has_failed;
};

/* For each switch of the run, also one to the state that it has: that overrules the processes'. */
void gp_log_switch(struct gp_switch_log *log, struct gp_run_folder *folder, bool pauses);

#endif
