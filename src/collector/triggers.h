/* Hands a run's triggers to its agents, and tells when one calls for a dump. */
#ifndef GP_COLLECTOR_TRIGGERS_H
#define GP_COLLECTOR_TRIGGERS_H

#include "collector/drains.h"
#include "format/triggers.h"

struct gp_trigger_watch;

/* Before the program starts. NULL if there are no rules, which the other two accept. */
struct gp_trigger_watch *gp_open_triggers(struct gp_run_folder *folder,
                                          const struct gp_trigger_rules *rules);

/* The reason for a dump that is due, from malloc; or NULL. */
char *gp_poll_triggers(struct gp_trigger_watch *watch, const struct gp_drains *drains,
                       bool program_has_ended);

/* Tells the user of each rule that no range met. */
void gp_close_triggers(struct gp_trigger_watch *watch);

#endif
