/* The options of `record` that name a range. Each ends the command if its text is wrong. */
#ifndef GP_CLI_TRIGGERS_H
#define GP_CLI_TRIGGERS_H

#include "format/triggers.h"

void gp_add_captured_range(struct gp_trigger_rules *rules, char *text);
void gp_add_dump_condition(struct gp_trigger_rules *rules, char *text);

#endif
