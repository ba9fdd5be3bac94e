/* The collector's loop. */
#ifndef GP_COLLECTOR_COLLECT_H
#define GP_COLLECTOR_COLLECT_H

#include "collector/control.h"
#include "collector/triggers.h"

/* Drains the spools of a run until its program has ended. Returns the program's wait status. */
int gp_collect(struct gp_run_folder *folder, pid_t program, struct gp_control *control,
               struct gp_trigger_watch *triggers);

#endif
