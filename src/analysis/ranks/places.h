/* Where one rank spent its time, in bounded memory: enough to compare it with the others. */
#ifndef GP_ANALYSIS_RANKS_PLACES_H
#define GP_ANALYSIS_RANKS_PLACES_H

#include "reader/reader.h"
#include "support/memory.h"
#include "support/table.h"

/* X(kind, its key in JSON and CSV, the words before a name) */
#define GP_PLACE_KINDS(X)                           \
    X(KERNEL, "kernel", "in kernel")                \
    X(CALL, "call", "in call")                      \
    X(RANGE, "range", "in range")                   \
    X(AFTER, "after", "in the unmarked time after") \
    X(START, "start_of", "in the unmarked time that begins")

enum gp_place_kind {
#define X(kind, key, words) GP_PLACE_##kind,
    GP_PLACE_KINDS(X)
#undef X
    GP_PLACE_KIND_COUNT
};

/* All visits of a rank to a place. The first of several is left out of what is `steady`, since it
 * takes up the differences between the ranks' starts. */
struct gp_visits {
    const char *name; /* equal text has one address */
    uint64_t total_ns;
    uint64_t steady_ns;
    uint64_t stretch_ns;  /* from the end of the first to that of the last */
    uint64_t mean_end_ns; /* of the steady ones */
    float scatter_ns;     /* the standard deviation of steady_ns, were the visits independent */
    float mean_bits;      /* of the logarithms of their lengths, which a few stalls hardly move */
    uint32_t count : 29;
    uint32_t kind : 3;
};

struct gp_places {
    struct gp_visits *visits;
    size_t count;
    uint64_t most_dropped_ns[GP_PLACE_KIND_COUNT]; /* 0 if it has every place of that kind */
    uint8_t dropped[256];                          /* a bit for each such place, by its hash */
};

/* What the tallies of a host share. Start it zeroed. */
struct gp_place_names {
    struct gp_table patterns;
    struct gp_table weights; /* by place: the most that any rank spent there */
    struct gp_arena text;
};

struct gp_place_tally;

/* `sharers` is the number of tallies that are kept at the same time. */
struct gp_place_tally *gp_begin_places(struct gp_place_names *names, size_t sharers);
void gp_visit_kernel(struct gp_place_tally *tally, const struct gp_work_row *row);
void gp_visit_span(struct gp_place_tally *tally, enum gp_place_kind kind, struct gp_name name,
                   const struct gp_span *span);

/* For each tally before any ends, so that a late rank keeps the places where its neighbours wait.
 */
void gp_share_weights(struct gp_place_tally *tally);

/* Frees the tally. The caller frees `visits`. */
struct gp_places gp_end_places(struct gp_place_tally *tally);

/* Above the time that it spent at a place that it lacks; 0 if it was never there. */
uint64_t gp_most_spent_at(const struct gp_places *places, enum gp_place_kind kind,
                          const char *name);

/* "step #" for "step 17", from malloc. */
char *gp_pattern_of(const char *name);

/* A kernel of NCCL or its kin, which runs for as long as it waits for other ranks. */
bool gp_is_collective_kernel(const char *name);

/* Whether the name alone says that ranks meet there. */
bool gp_sounds_like_meeting(enum gp_place_kind kind, const char *name);

#endif
