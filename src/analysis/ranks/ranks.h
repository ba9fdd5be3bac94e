/* The ranks of a parallel job side by side: how busy each was, and which the others wait for. It
 * also feeds the post-mortem. Start it zeroed; begin, take rows and end for each host, then finish.
 */
#ifndef GP_ANALYSIS_RANKS_RANKS_H
#define GP_ANALYSIS_RANKS_RANKS_H

#include "analysis/busy.h"
#include "analysis/estimates.h"
#include "analysis/post_mortem/post_mortem.h"
#include "analysis/ranks/places.h"

struct gp_rank {
    const struct gp_process *process; /* its first */
    uint32_t process_count;
    uint64_t work_count; /* timed, without collectives */
    uint64_t busy_ns;    /* the union of that */
    uint64_t load_ns; /* to compare: the same, scaled to the usual span if only a part was kept */
    uint64_t collective_count;
    uint64_t collective_ns;
    uint64_t span_ns;                /* from its first event to its last; 0 without any */
    const struct gp_visits *waiting; /* to the place of the first wait; NULL if unknown */
    bool is_late;
    struct gp_places places;
};

/* A place where most ranks spend time that a few do not, because those come late. */
struct gp_wait {
    enum gp_place_kind kind;
    const char *name;
    struct gp_numbers late_ranks;
    const struct gp_rank *latest;
    uint64_t count;        /* of visits, by the median rank */
    uint64_t typical_ns;   /* the median of the other ranks' time there */
    uint64_t late_ns;      /* that of the latest */
    bool is_late_ns_bound; /* it was too little to be kept, and that is its upper bound */
    uint64_t span_ns;      /* of the median rank, as far as such places were recorded */
    uint64_t gap_ns;       /* what the latest spends less there, start-up aside */
    const char *basis;     /* "timing", "name" or "contrast": why this is waiting and not work */
    /* Where the latest spends more than the others; NULL if no place accounts for the gap */
    const struct gp_visits *cause;
    uint64_t cause_typical_ns;
    bool is_cause_typical_bound;
};

struct gp_ranks {
    GP_ARRAY(struct gp_rank) list; /* by rank, once finished */
    struct gp_post_mortem post_mortem;

    /* Once finished */
    GP_ARRAY(struct gp_wait) waits; /* the longest first */
    struct gp_numbers late;         /* empty if nobody waits, or for several ranks in turn */
    bool is_cut;                    /* only the newest or the oldest events were kept */
    bool takes_turns;               /* ranks share devices, and never run work at the same time */
    size_t busy_count;              /* ranks with device work, to which the next two refer */
    uint64_t mean_load_ns;
    uint64_t most_load_ns;

    /* While a host is read */
    bool takes_rows;
    GP_ARRAY(struct gp_rank_tally *) tallies;
    GP_ARRAY(struct gp_rank_tally *) tally_of_process;
    GP_ARRAY(uint8_t) kernel_roles; /* by name id */
    struct gp_place_names names;
};

void gp_ranks_begin(struct gp_ranks *ranks, const struct gp_catalog *catalog);

#define GP_RANKS_TAKER(kind)                                                             \
    void gp_ranks_add_##kind(struct gp_ranks *ranks, const struct gp_##kind##_row *row); \
    static inline void gp_ranks_take_##kind(struct gp_ranks *ranks,                      \
                                            const struct gp_##kind##_row *row)           \
    {                                                                                    \
        if (ranks->takes_rows)                                                           \
            gp_ranks_add_##kind(ranks, row);                                             \
    }
GP_RANKS_TAKER(call)
GP_RANKS_TAKER(range)
GP_RANKS_TAKER(work)
#undef GP_RANKS_TAKER

void gp_ranks_end_host(struct gp_ranks *ranks);
void gp_ranks_save(const struct gp_ranks *ranks, struct gp_parcel *parcel);
void gp_ranks_merge(struct gp_ranks *ranks, struct gp_parcel *parcel);

/* Once the clocks are aligned. `busy` has the number of devices that had work, and their sum. */
void gp_ranks_finish(struct gp_ranks *ranks, const struct gp_catalog *catalog,
                     const struct gp_coverage *coverage, struct gp_union busy);
void gp_ranks_free(struct gp_ranks *ranks);

/* waits.c: fills in `waits` and `late`, and `waiting` and `is_late` of each rank. Calls and
 * kernels were recorded for `recorded_share` of the time. */
void gp_find_waits(struct gp_ranks *ranks, double recorded_share);

static inline bool gp_has_ranks(const struct gp_ranks *ranks)
{
    return ranks->list.count > 1;
}

static inline bool gp_knows_imbalance(const struct gp_ranks *ranks)
{
    return ranks->busy_count > 1 && ranks->mean_load_ns;
}

/* How much more the busiest rank does than the mean one, as a share of that. */
static inline double gp_imbalance(const struct gp_ranks *ranks)
{
    return (double)ranks->most_load_ns / (double)ranks->mean_load_ns - 1;
}

#endif
