/* What `record` says when the program has ended. */
#ifndef GP_CLI_SUMMARY_H
#define GP_CLI_SUMMARY_H

#include <stdbool.h>

struct gp_summary_request {
    const char *recording;
    const char *run;
    const char *sources; /* that were traced, each between commas */
    const char *notices; /* that were printed already */
    bool sources_were_named;
    bool problems_only;
    bool is_light;
};

/* Returns whether some process still records. */
bool gp_print_summary(const struct gp_summary_request *request);

#endif
