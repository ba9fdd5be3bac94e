/* When the calls and device work of a process were recorded. */
#ifndef GP_READER_WINDOWS_H
#define GP_READER_WINDOWS_H

#include "reader/reader.h"
#include "support/memory.h"

struct gp_stretch {
    uint64_t begin_ns;
    uint64_t end_ns;
};

struct gp_windows {
    GP_ARRAY(struct gp_stretch) recorded; /* in order, apart, and within `known` */
    struct gp_stretch known;              /* its life, less what a ring has not kept */
    uint64_t recorded_ns;
    uint64_t paused_ns; /* 0 if it was never paused: then one window is all of `known` */
};

/* The last window ends with the process, so call it after reading. Free recorded.items. */
struct gp_windows gp_find_windows(struct gp_reader *reader, const struct gp_process *process);

/* Part of reading: finds damage to what the rest of this file reads. */
void gp_check_windows(struct gp_reader *reader, const struct gp_process *process);

/* How much of that stretch lies outside the windows. */
uint64_t gp_paused_within(const struct gp_windows *windows, struct gp_stretch stretch);

/* With --light: a window that had launches, as the back end saw it. */
struct gp_traced_burst {
    uint64_t since_ns; /* what was recorded from here to the next one's belongs to it */
    uint64_t launches;
};

/* From the start of one such window to that of the next; the first may have none. */
struct gp_launch_turn {
    uint64_t length_ns;
    uint64_t launches; /* traced or not */
};

struct gp_launch_counts {
    GP_ARRAY(struct gp_traced_burst) bursts;
    GP_ARRAY(struct gp_launch_turn) turns;
    struct gp_stretch counted; /* a kill or a ring leaves some rows outside */
    uint64_t traced;
    uint64_t skipped;
};

bool gp_is_light(const struct gp_reader *reader, const struct gp_process *process);

/* At any time. */
struct gp_launch_counts gp_find_launch_counts(struct gp_reader *reader,
                                              const struct gp_process *process);
void gp_free_launch_counts(struct gp_launch_counts *counts);

#endif
