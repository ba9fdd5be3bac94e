/* The times of --from and --to. They count from the oldest that a recording has kept, or its end.
 */
#ifndef GP_CLI_SPAN_H
#define GP_CLI_SPAN_H

#include "export/window.h"

struct gp_moment {
    bool is_given;
    bool is_from_the_end;
    uint64_t ns;
};

/* TIME, or -TIME; else ends the command. */
struct gp_moment gp_parse_moment(const char *option, const char *text);

/* An end that was not given stays open. Ends the command if `from` is later than `to`. */
struct gp_window gp_window_between(const struct gp_catalog *catalog, struct gp_moment from,
                                   struct gp_moment to);

/* As --from takes it, and exact. */
struct gp_seconds {
    char text[32];
};

struct gp_seconds gp_seconds(uint64_t ns);

#endif
