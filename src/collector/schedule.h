/* When a run records calls and device work. */
#ifndef GP_COLLECTOR_SCHEDULE_H
#define GP_COLLECTOR_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

#include "collector/light.h"
#include "support/memory.h"

/* Waits, then records for `length_ns` and pauses for `gap_ns`, `count` times or, if 0, for ever. */
struct gp_period {
    uint64_t delay_ns;
    uint64_t length_ns;
    uint64_t gap_ns;
    uint64_t count;
};

/* Zeroed, it records all the time. */
struct gp_schedule {
    GP_ARRAY(struct gp_period) periods; /* one after the other, from the start of the program */
    struct gp_light light;              /* in their place */
    bool starts_paused;                 /* until the program or an order starts the recording */
    bool obeys_program;                 /* its start and stop calls count; implied by the last */
    bool awaits_range;                  /* it starts paused too, but that implies nothing */
    bool pauses_markers;                /* otherwise ranges and marks are always recorded */
};

/* Whether the run is paused `elapsed_ns` after its start, and for how much longer that holds. */
bool gp_schedule_pauses(const struct gp_schedule *schedule, uint64_t elapsed_ns,
                        uint64_t *lasts_ns);

#endif
