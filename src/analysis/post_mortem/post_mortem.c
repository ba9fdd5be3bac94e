/* Gathers the last state of each process from the rows. */
#include "analysis/post_mortem/post_mortem.h"

#include <stdlib.h>

#define MOST_OPEN 96 /* of a process */
#define OUTER_OPEN 4 /* of a thread's deep nest, these and the innermost are kept */
#define INNER_OPEN 12
#define MOST_PENDING 48     /* of a process */
#define PENDING_OF_STREAM 4 /* with a name */
#define MOST_TEXT 256       /* of a range past the limits on names */
#define SAME_END_NS 100000  /* the reader ends each open span a little after the last */

bool gp_post_mortem_begin(struct gp_post_mortem *post_mortem, const struct gp_catalog *catalog)
{
    bool needs_rows = false;
    for (size_t i = 0; i < catalog->process_count; i++) {
        const struct gp_process *process = catalog->processes[i];
        GP_AT(post_mortem->states, process->index)->process = process;
        needs_rows |= process->rank >= 0 || !gp_ended_in_order(process);
    }
    return needs_rows;
}

static void note_event(struct gp_last_state *state, uint64_t ns)
{
    if (ns <= state->last_event_ns)
        return;
    if (state->last_event_ns)
        state->longest_lull_ns = GP_MAX(state->longest_lull_ns, ns - state->last_event_ns);
    state->last_event_ns = ns;
}

/* A thread's open spans come together, the innermost first. */
static bool has_room(const struct gp_last_state *state, const struct gp_span *span)
{
    size_t count = state->open.count;
    if (count >= MOST_OPEN)
        return false;
    return count < INNER_OPEN || state->open.items[count - INNER_OPEN].thread != span->thread ||
           (span->nests && span->nesting < OUTER_OPEN);
}

static void take_span(struct gp_post_mortem *post_mortem, const struct gp_span *span,
                      struct gp_name name, bool is_call)
{
    struct gp_last_state *state = &post_mortem->states.items[span->thread->process->index];
    if (!span->unfinished) {
        note_event(state, span->end_ns);
        return;
    }
    /* Unfinished spans come inner first, so the time back to an outer one's begin is no lull. */
    uint64_t begin_ns = span->begin_ns - span->cut_ns;
    state->last_event_ns = GP_MAX(state->last_event_ns, begin_ns);
    /* What a thread left open when it ended, or before a gap, is not open at the end. */
    if (span->end_ns + SAME_END_NS < span->thread->process->end_ns)
        return;
    if (span->end_ns > state->clipped_ns + SAME_END_NS)
        state->open.count = state->open_left_out = 0;
    state->clipped_ns = span->end_ns;
    if (!has_room(state, span)) {
        state->open_left_out++;
        return;
    }
    const char *text =
        name.id ? name.text
                : gp_arena_text(&post_mortem->text, name.text, GP_MIN(name.size, MOST_TEXT));
    *GP_APPEND(state->open) =
        (struct gp_open_item){span->thread, text, begin_ns, span->nesting, is_call, span->nests};
}

void gp_post_mortem_take_call(void *post_mortem, const struct gp_call_row *row)
{
    take_span(post_mortem, &row->span, row->name, true);
}

void gp_post_mortem_take_range(void *post_mortem, const struct gp_range_row *row)
{
    take_span(post_mortem, &row->span, row->name, false);
}

static void add_pending(struct gp_last_state *state, const struct gp_work_row *row)
{
    struct gp_pending *last = NULL;
    size_t runs = 0;
    for (size_t i = 0; i < state->pending.count; i++) {
        if (state->pending.items[i].stream == row->stream) {
            last = &state->pending.items[i];
            runs++;
        }
    }
    const char *name = row->name.id ? row->name.text : "(unnamed)";
    if (last && (!last->name || last->name == name)) {
        last->count++;
    } else if (last && (runs >= PENDING_OF_STREAM || state->pending.count >= MOST_PENDING)) {
        *GP_APPEND(state->pending) = (struct gp_pending){
            .stream = row->stream, .count = 1, .launched_ns = row->launch.begin_ns};
    } else if (state->pending.count < MOST_PENDING) {
        *GP_APPEND(state->pending) =
            (struct gp_pending){row->stream,
                                name,
                                row->short_name.id ? row->short_name.text : name,
                                1,
                                row->launch.begin_ns,
                                row->what->work_class};
    }
}

void gp_post_mortem_take_work(void *context, const struct gp_work_row *row)
{
    struct gp_post_mortem *post_mortem = context;
    struct gp_last_state *state = &post_mortem->states.items[row->stream->device->process->index];
    if (row->timed) {
        note_event(state, row->end_ns);
    } else if (row->unfinished) {
        state->pending_count++;
        add_pending(state, row);
    }
}

/* The members that point */
#define STATE(X) X(process, process)
#define OPEN(X) X(thread, thread) X(text, name)
#define PENDING(X) X(stream, stream) X(text, name) X(text, short_name)

void gp_post_mortem_save(const struct gp_post_mortem *post_mortem, struct gp_parcel *parcel)
{
    GP_SAVE_EACH (parcel, post_mortem->states, i) {
        const struct gp_last_state *state = &post_mortem->states.items[i];
        GP_SAVE_WITH(parcel, *state, STATE);
        for (size_t j = 0; j < state->open.count; j++)
            GP_SAVE_WITH(parcel, state->open.items[j], OPEN);
        for (size_t j = 0; j < state->pending.count; j++)
            GP_SAVE_WITH(parcel, state->pending.items[j], PENDING);
    }
}

#define REALLOCATE(array) \
    ((array).items = gp_allocate(((array).capacity = (array).count) * sizeof *(array).items))

void gp_post_mortem_merge(struct gp_post_mortem *post_mortem, struct gp_parcel *parcel)
{
    GP_LOAD_EACH (parcel) {
        struct gp_last_state *state = GP_APPEND(post_mortem->states);
        GP_LOAD_WITH(parcel, *state, STATE);
        REALLOCATE(state->open);
        REALLOCATE(state->pending);
        for (size_t i = 0; i < state->open.count; i++)
            GP_LOAD_WITH(parcel, state->open.items[i], OPEN);
        for (size_t i = 0; i < state->pending.count; i++)
            GP_LOAD_WITH(parcel, state->pending.items[i], PENDING);
    }
}

void gp_last_state_free(struct gp_last_state *state)
{
    free(state->open.items);
    free(state->pending.items);
}

void gp_post_mortem_free(struct gp_post_mortem *post_mortem)
{
    for (size_t i = 0; i < post_mortem->states.count; i++)
        gp_last_state_free(&post_mortem->states.items[i]);
    for (size_t i = 0; i < post_mortem->groups.count; i++)
        free(post_mortem->groups.items[i].ranks.items);
    free(post_mortem->states.items);
    free(post_mortem->groups.items);
    free(post_mortem->missing_ranks.items);
    gp_arena_free(&post_mortem->text);
}
