/* A recording's counters, summed by kernel and kind of device, and its readings, by device. */
#ifndef GP_ANALYSIS_COUNTER_SUMS_H
#define GP_ANALYSIS_COUNTER_SUMS_H

#include "reader/parcel.h"
#include "support/memory.h"
#include "support/table.h"

/* Pairs of a kernel and a counter. Values for later ones are left out. */
#define GP_COUNTER_SUM_LIMIT 400000

/* A dispatch that is over sooner spends most of its time starting and ending. */
#define GP_BRIEF_NS 5000

/* X(weight, its name in CSV and JSON): how much a value counts for in a mean. */
#define GP_WEIGHTS(X)           \
    X(EQUAL, NULL)              \
    X(TIME, "time")             \
    X(WORK_ITEMS, "work_items") \
    X(DRAM_BYTES, "dram_bytes") \
    X(L2_LOOKUPS, "l2_lookups")

enum gp_weight {
#define X(weight, name) GP_WEIGHT_##weight,
    GP_WEIGHTS(X)
#undef X
    GP_WEIGHT_COUNT
};

struct gp_counter_column {
    const char *name;
    const char *unit; /* or "" */
    bool is_count;    /* so its total means something */
    enum gp_weight weight;
};

struct gp_counter_sum {
    uint64_t count; /* of values */
    uint64_t missing;
    const char *reason; /* for the first that is missing */
    double total;
    double least;
    double most;
    double weighted_total;
    double weights;
};

/* The counted dispatches of a kernel on one kind of device, or the readings of a device. */
struct gp_counted {
    struct gp_name name;
    const char *short_name;
    const struct gp_device *device; /* the first of them */
    uint64_t count;
    uint64_t timed;
    uint64_t total_ns;
    uint64_t timed_by_counter;
    uint64_t narrow_ns; /* in dispatches with fewer workgroups than there are compute units */
    uint64_t brief_ns;  /* in those under GP_BRIEF_NS */
    GP_ARRAY(struct gp_counter_sum) sums; /* by column; later ones are empty */
};

/* Start it zeroed. Its text is the reader's. */
struct gp_counter_sums {
    GP_ARRAY(struct gp_counter_column) columns; /* in the order in which they came */
    GP_ARRAY(struct gp_counted) subjects;       /* once finished, the longest first */
    uint64_t values;                            /* that were measured */
    uint64_t left_out;                          /* by the limit */
    size_t sum_count;
    GP_ARRAY(uint32_t) column_places; /* name id -> 1 + its index */
    GP_ARRAY(uint32_t) compute_units; /* by gp_device.index: 1 + how many it has */
    struct gp_table subject_places;   /* key -> 1 + its index */
};

void gp_sum_counters(struct gp_counter_sums *sums, const struct gp_work_row *row);
void gp_sum_reading(struct gp_counter_sums *sums, const struct gp_reading_row *row);

/* Before they are finished. */
void gp_save_counter_sums(const struct gp_counter_sums *sums, struct gp_parcel *parcel);
void gp_merge_counter_sums(struct gp_counter_sums *sums, struct gp_parcel *parcel);
void gp_merge_readings(struct gp_counter_sums *sums, struct gp_parcel *parcel);

void gp_merge_counter_sum(struct gp_counter_sum *into, const struct gp_counter_sum *from);

void gp_finish_counter_sums(struct gp_counter_sums *sums);
void gp_free_counter_sums(struct gp_counter_sums *sums);

/* Never NULL. It has neither values nor missing ones if the subject never had that counter. */
const struct gp_counter_sum *gp_sum_at(const struct gp_counted *subject, size_t column);

/* These are NaN if there is none. Values count equally where their weights are unknown. */
double gp_counter_mean(const struct gp_counter_sum *sum);
double gp_mean_named(const struct gp_counter_sums *sums, const struct gp_counted *subject,
                     const char *name);

/* As if each had one work-item where the runtime chose; infinite if the grid is unknown. */
double gp_most_workgroups(const struct gp_work *work);

#endif
