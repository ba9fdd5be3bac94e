/* `gpuprof report` for a team of processes, which all have the same arguments. */
#ifndef GP_CLI_REPORT_H
#define GP_CLI_REPORT_H

#include "reader/hosts.h"

/* Either ends the command if it fails. */
void gp_lead_report(int argc, char **argv, const struct gp_team *team);
void gp_help_report(int argc, char **argv, const struct gp_team *team);

#endif
