/* The ranges that --capture-range and --dump-if name. */
#ifndef GP_AGENT_TRIGGERS_H
#define GP_AGENT_TRIGGERS_H

#include "format/triggers.h"

/* NULL unless the run has some; the rest is only for one that has. */
extern struct gp_triggers *gp_triggers __attribute__((visibility("hidden")));

/* Before a begin is recorded, and after an end, so that no switch counts for the range. */
void gp_trigger_push(uint32_t domain, const char *text);
void gp_trigger_pop(uint32_t domain);
void gp_trigger_start(uint64_t range_id, const char *text);
void gp_trigger_stop(uint64_t range_id);

#endif
