/* What `gpuprof ctl` says about a recording. */
#ifndef GP_CLI_CTL_STATUS_H
#define GP_CLI_CTL_STATUS_H

#include "collector/roster.h"

void gp_print_status(const char *recording, bool as_json);

/* Such as "rank 3 on node7"; the caller's to free. */
char *gp_member_title(const struct gp_member *member);

#endif
