/* What each thread did lately. Its calls and ranges arrive before the work that shows a gap. */
#ifndef GP_ANALYSIS_IDLE_HISTORY_H
#define GP_ANALYSIS_IDLE_HISTORY_H

#include "reader/windows.h"

#define GP_CLOCK_ERROR_NS 5000 /* a wait may seem to end this long before its work */

enum gp_deed_kind {
    GP_DEED_WAIT,
    GP_DEED_ALLOCATION,
    GP_DEED_BUILD,
    GP_DEED_COPY, /* a launch that may wait for its own work */
    GP_DEED_NONE
};

struct gp_deed {
    uint64_t begin_ns;
    uint64_t end_ns;
    struct gp_name name;
    unsigned kind; /* of a range, its depth */
};

struct gp_deeds {
    struct gp_deed *items; /* in the order of their ends */
    size_t count;
    size_t capacity;
};

struct gp_time_in_calls {
    uint64_t ns;
    uint64_t longest_ns;
    struct gp_name name; /* of the longest */
};

struct gp_history {
    struct gp_deeds calls, ranges;
    size_t cursor; /* among the calls: about where the last gap began */
    /* Calls that found no room. They are taken to be spread evenly. */
    struct gp_stretch folded;
    struct gp_time_in_calls in_folded[GP_DEED_COPY];
    uint64_t launch_ns;          /* the latest whose work has arrived */
    uint64_t launching_since_ns; /* up to that one, with no long break */
    uint64_t call_ns;            /* the begin of the latest launch that has arrived itself */
    uint64_t added_ns;           /* by the profiler */
};

/* Start it zeroed. */
struct gp_histories {
    GP_ARRAY(struct gp_history *) threads;
    GP_ARRAY(uint8_t) kinds; /* of calls, by name id: 1 + enum gp_deed_kind */
    size_t capacity;         /* of all deeds */
    uint64_t now_ns;         /* the begin of the latest work */
};

static inline struct gp_history *gp_history_of(struct gp_histories *all,
                                               const struct gp_thread *thread)
{
    struct gp_history **history = GP_AT(all->threads, thread->index);
    return *history ?: (*history = gp_allocate(sizeof **history));
}

/* Or it need not be noted. */
static inline bool gp_may_be_deed(const struct gp_histories *all, const struct gp_call_row *row)
{
    return (row->name.id >= all->kinds.count ||
            all->kinds.items[row->name.id] != 1 + GP_DEED_NONE) &&
           !row->is_inner;
}

void gp_note_call(struct gp_histories *all, struct gp_history *history,
                  const struct gp_call_row *row);
void gp_note_range(struct gp_histories *all, struct gp_history *history,
                   const struct gp_range_row *row);
void gp_free_histories(struct gp_histories *all);

/* Whether a noted call may lie in that stretch. It leaves the cursor at the first. */
static inline bool gp_has_calls(struct gp_history *history, struct gp_stretch stretch)
{
    const struct gp_deed *items = history->calls.items;
    size_t at = history->cursor, count = history->calls.count;
    while (at && items[at - 1].end_ns + GP_CLOCK_ERROR_NS >= stretch.begin_ns)
        at--;
    while (at < count && items[at].end_ns + GP_CLOCK_ERROR_NS < stretch.begin_ns)
        at++;
    history->cursor = at;
    return (at < count && items[at].begin_ns < stretch.end_ns) ||
           history->folded.end_ns > stretch.begin_ns;
}

/* Adds the calls of each kind in a stretch, and returns whether the thread waited for a device in
 * it. `copy_ns` is the launch of a copy to or from the host that ended as it began, or 0. */
bool gp_find_calls(struct gp_history *history, struct gp_stretch stretch, uint64_t copy_ns,
                   struct gp_time_in_calls calls[GP_DEED_COPY]);

/* The range in which the thread spent that stretch, which ends with a launch; or the empty name. */
struct gp_name gp_find_range(const struct gp_reader *reader, const struct gp_history *history,
                             const struct gp_thread *thread, struct gp_stretch stretch);

#endif
