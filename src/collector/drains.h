/* Finds the spools of a run as they appear, and keeps them all drained. */
#ifndef GP_COLLECTOR_DRAINS_H
#define GP_COLLECTOR_DRAINS_H

#include "collector/run_folder.h"
#include "format/ring.h"

struct gp_drains;

/* A round or a snapshot can take seconds, and calls `between_steps` all along. */
struct gp_drains *gp_open_drains(struct gp_run_folder *folder, void (*between_steps)(void *context),
                                 void *context);

/* `beats` once a second; `checks_life` whenever the ends of processes are to be noticed. */
void gp_drain_round(struct gp_drains *all, bool beats, bool checks_life);

/* Whether a process that has events, and calls itself `pid`, was alive when that was last checked.
 */
bool gp_has_process(const struct gp_drains *all, uint32_t pid);

/* If a dump is due for a process that was killed or crashed: a sentence on it, which is the
 * caller's to free. For the program's own end, store the status and make a round first. */
char *gp_take_death(struct gp_drains *all);

/* Saves all that the run holds now as its part of the snapshot `name`, which is a file name that
 * all runs of the job agree on. Those that end in GP_DEATH_SUFFIX or GP_TRIGGER_SUFFIX are thinned
 * out in time; others stay. False, with errno, if it could not. */
bool gp_save_snapshot(struct gp_drains *all, const char *name, const char *reason);

/* After the program has ended: takes all that is left. */
void gp_close_drains(struct gp_drains *all);

#endif
