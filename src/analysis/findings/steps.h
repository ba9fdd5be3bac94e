/* Finds the repeated range whose slow turns cost a thread the most. */
#ifndef GP_ANALYSIS_FINDINGS_STEPS_H
#define GP_ANALYSIS_FINDINGS_STEPS_H

#include "reader/parcel.h"
#include "support/table.h"

struct gp_turn {
    uint64_t number; /* from 1 */
    uint64_t begin_ns;
    uint64_t ns;
    const char *name; /* NULL if the number tells more */
};

/* All without warm-up. */
struct gp_slow_steps {
    const struct gp_thread *thread; /* NULL if there are none */
    bool launches;                  /* that thread does */
    char name[256];
    uint64_t count, total_ns, usual_ns;
    uint64_t slow_count, excess_ns;
    struct gp_turn slowest;
};

/* Start it zeroed. */
struct gp_steps {
    struct gp_slow_steps worst;

    /* While a host is read */
    GP_ARRAY(struct gp_series *) series;
    struct gp_table index;       /* by thread and pattern */
    GP_ARRAY(uint64_t) patterns; /* their hashes, by name id */
    GP_ARRAY(bool) launches;     /* by thread */
};

void gp_steps_take_range(struct gp_steps *steps, const struct gp_range_row *row);

static inline void gp_steps_take_work(struct gp_steps *steps, const struct gp_work_row *row)
{
    if (row->launch.thread)
        *GP_AT(steps->launches, row->launch.thread->index) = true;
}

void gp_steps_end_host(struct gp_steps *steps);
void gp_steps_save(const struct gp_steps *steps, struct gp_parcel *parcel);
void gp_steps_merge(struct gp_steps *steps, struct gp_parcel *parcel);

#endif
