/* What commands that hand out a recording's events say about those that it lacks. */
#ifndef GP_CLI_MISSING_H
#define GP_CLI_MISSING_H

#include "reader/reader.h"

/* A line on stderr for each reason why the recording is not whole, and for what a ring has dropped.
 */
void gp_say_what_is_missing(const struct gp_catalog *catalog);

/* Likewise if it has several hosts. */
void gp_say_how_clocks_agree(const struct gp_catalog *catalog);

#endif
