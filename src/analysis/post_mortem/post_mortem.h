/* What each process was doing when it ended, or is doing now. Its life cycle is that of gp_ranks.
 */
#ifndef GP_ANALYSIS_POST_MORTEM_POST_MORTEM_H
#define GP_ANALYSIS_POST_MORTEM_POST_MORTEM_H

#include "analysis/figures.h"
#include "reader/parcel.h"

struct gp_open_item {
    const struct gp_thread *thread;
    const char *name;
    uint64_t begin_ns;
    uint32_t nesting;
    bool is_call;
    bool nests; /* clear for a start/stop range */
};

/* Unfinished work of one name, launched in a row on one stream. */
struct gp_pending {
    const struct gp_stream *stream;
    const char *name; /* NULL for all later work of the stream */
    const char *short_name;
    uint64_t count;
    uint64_t launched_ns; /* of the first; 0 if unknown */
    enum gp_work_class work_class;
};

struct gp_last_state {
    const struct gp_process *process;
    uint64_t last_event_ns;              /* 0 if it made none */
    uint64_t longest_lull_ns;            /* between events before that */
    uint64_t clipped_ns;                 /* where the reader ended what is open */
    uint64_t open_left_out;              /* past the limits */
    uint64_t pending_count;              /* with what is left out */
    GP_ARRAY(struct gp_open_item) open;  /* by thread, the outermost first */
    GP_ARRAY(struct gp_pending) pending; /* by stream, the oldest first */

    /* Once finished */
    uint64_t until_ns; /* its end or, if it runs, the last that is known of its host */
    bool knows_silence;
    bool is_silent;  /* for long enough to mention */
    bool is_stalled; /* it still runs, and is silent for far longer than ever before */
    bool ended_first, silent_first;
    uint32_t group; /* its index */
};

/* Processes that are in the same state. */
struct gp_state_group {
    const struct gp_last_state *first;
    struct gp_numbers ranks;
    size_t process_count;
    uint64_t least_silent_ns, most_silent_ns;
};

struct gp_post_mortem {
    GP_ARRAY(struct gp_last_state) states;  /* once finished: those that matter, by rank */
    GP_ARRAY(struct gp_state_group) groups; /* the odd ones first */
    struct gp_numbers missing_ranks;
    uint64_t ended_ahead_ns; /* of the next to end; 0 if all others still run */
    uint64_t silent_ahead_ns;
    bool has_deaths;
    struct gp_arena text;
};

/* Returns whether it needs the host's rows. It does if there are ranks. */
bool gp_post_mortem_begin(struct gp_post_mortem *post_mortem, const struct gp_catalog *catalog);

/* Filters must not hide rows from these, or a process would seem silent. */
void gp_post_mortem_take_call(void *post_mortem, const struct gp_call_row *row);
void gp_post_mortem_take_range(void *post_mortem, const struct gp_range_row *row);
void gp_post_mortem_take_work(void *context, const struct gp_work_row *row);

void gp_post_mortem_save(const struct gp_post_mortem *post_mortem, struct gp_parcel *parcel);
void gp_post_mortem_merge(struct gp_post_mortem *post_mortem, struct gp_parcel *parcel);
void gp_last_state_free(struct gp_last_state *state);
void gp_post_mortem_free(struct gp_post_mortem *post_mortem);

/* groups.c: leaves no states if the job ended in good order. */
void gp_post_mortem_finish(struct gp_post_mortem *post_mortem, const struct gp_catalog *catalog);

static inline bool gp_has_post_mortem(const struct gp_post_mortem *post_mortem)
{
    return post_mortem->states.count;
}

/* From then to its end, or to now. */
static inline uint64_t gp_time_since(const struct gp_last_state *state, uint64_t ns)
{
    return state->until_ns - GP_MIN(ns, state->until_ns);
}

/* How far the aligned times of two processes may be apart; UINT64_MAX if that is unknown. */
static inline uint64_t gp_clock_doubt_ns(const struct gp_process *a, const struct gp_process *b)
{
    if (a->host_index == b->host_index)
        return 0;
    return a->align_error_ns < 0 || b->align_error_ns < 0
               ? UINT64_MAX
               : (uint64_t)a->align_error_ns + (uint64_t)b->align_error_ns;
}

#endif
