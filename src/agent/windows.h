/* What a process records about its own pauses. */
#ifndef GP_AGENT_WINDOWS_H
#define GP_AGENT_WINDOWS_H

#include "agent/backend.h"

/* With --light, for each launch, before its call is entered: whether its work will be recorded.
 * Totals are estimated as those of the traced launches, times all launches over the traced. */
GP_EXPORT void gp_count_launch(bool is_traced);

/* Inside the agent, with the lock: records gp_agent.own_position, unless this process has. */
void gp_record_own_position(uint64_t since_ns);

#endif
