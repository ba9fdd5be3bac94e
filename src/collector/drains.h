/* Finds the spools of a run as they appear, and keeps them all drained. */
#ifndef GP_COLLECTOR_DRAINS_H
#define GP_COLLECTOR_DRAINS_H

#include "collector/run_folder.h"

struct gp_drains;

struct gp_drains *gp_open_drains(struct gp_run_folder *folder);

/* `beats` once a second; `checks_life` whenever the ends of processes are to be noticed. */
void gp_drain_round(struct gp_drains *drains, bool beats, bool checks_life);

/* After the program has ended: takes all that is left. */
void gp_close_drains(struct gp_drains *drains);

#endif
