/* The stretches of time that chosen ranges cover, in each process. */
#ifndef GP_READER_OCCURRENCES_H
#define GP_READER_OCCURRENCES_H

#include "reader/reader.h"

/* Pushed and start/stop ranges of that name, or of all that begin so if it ends in a star. They
 * count from 1 in each process, as they began. */
struct gp_range_choice {
    const char *name;
    uint64_t first;
    uint64_t last;
};

struct gp_occurrences;

/* Reads all of `reader`. */
struct gp_occurrences *gp_find_occurrences(struct gp_reader *reader,
                                           const struct gp_range_choice *choices, size_t count);

/* NULL if that choice matched; else why not, for the user. */
const char *gp_why_unmatched(const struct gp_occurrences *occurrences, size_t choice);

struct gp_stretches;

/* `process` may be that of another reader of the recording. Never NULL. */
const struct gp_stretches *gp_stretches_of(const struct gp_occurrences *occurrences,
                                           const struct gp_process *process);

/* In the process's own time. A stretch holds its begin, and not its end. */
bool gp_stretches_meet(const struct gp_stretches *stretches, uint64_t begin_ns, uint64_t end_ns);

void gp_occurrences_free(struct gp_occurrences *occurrences);

#endif
