/* Puts the hosts of a recording on one time axis, and says how well they agree there. */
#ifndef GP_READER_ALIGNMENT_H
#define GP_READER_ALIGNMENT_H

#include "reader/reader.h"

#define GP_UNKNOWN_ERROR (-1)

struct gp_alignment {
    size_t host_count;
    const char *method; /* "one_host", "wall_clock" or "range" */
    const char *range;  /* or "" */
    int64_t error_ns;   /* the bound between any two hosts; 0 for one; or GP_UNKNOWN_ERROR */
    const char *text;   /* all that as one line for the user, with the range's name as it is */
};

/* For those who share the work. `add` sums the numbers of all parts, in place and for each. */
struct gp_alignment_share {
    unsigned part;
    unsigned parts;
    void (*add)(int64_t *numbers, size_t count);
};

/* Reads the recording once more, for the ends of a range that all ranks leave together. `share` may
 * be NULL. Returns NULL, after a message, if nobody finished that range. The result is for free(),
 * and serves any reader of the same recording. */
struct gp_meetings *gp_find_meetings(const struct gp_reader *reader, const char *range,
                                     const struct gp_alignment_share *share);

/* Before anything uses times: sets each process's align_ns and align_error_ns, and the catalog's
 * begin_ns and alignment. Without `meetings` it goes by wall clocks, as gp_reader_open does. */
void gp_align_hosts(struct gp_reader *reader, const struct gp_meetings *meetings);

/* The align_ns that this gives to the processes of a host. It needs only a survey. */
int64_t gp_host_alignment(const struct gp_reader *reader, const struct gp_meetings *meetings,
                          size_t host);

/* Whether two runs were on one host, in one boot and one time namespace. */
struct gp_run_setup;
bool gp_share_a_clock(const struct gp_run_setup *a, const struct gp_run_setup *b);

#endif
