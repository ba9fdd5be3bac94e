/* Judges the last states: who ended or fell silent first, and which are alike. */
#include <ctype.h>
#include <stdlib.h>

#include "analysis/post_mortem/post_mortem.h"
#include "format/hash.h"
#include "support/table.h"

#define MS UINT64_C(1000000)
#define SILENCE_OF_ENDED_NS (100 * MS)
#define SILENCE_OF_RUNNING_NS (2000 * MS) /* its events may reach the recording a second late */
#define LULLS 2                           /* a stall is longer than so many of the longest lull */
#define HEARTBEAT_NS (1000 * MS)          /* how often `record` notes that it is alive */
#define LIFE_CHECK_NS (100 * MS)          /* and looks at the children of its program */
#define UNKNOWN_DOUBT_NS (200 * MS)       /* between hosts whose clocks have no bound */
#define ONE_BLOW_NS (500 * MS) /* within which a signal for the whole job ends all of it */
#define LEAST_LEAD_NS MS
#define FEW_GROUPS 8

static bool is_running(const struct gp_last_state *state)
{
    return state->process->ending == GP_ENDING_RUNNING;
}

static bool succeeded(const struct gp_process *process)
{
    return process->ending == GP_ENDING_EXIT && process->status <= 0;
}

/* ---- Those that matter ---- */

/* Processes without a rank come last. */
static int by_rank(const void *left, const void *right)
{
    const struct gp_process *a = ((const struct gp_last_state *)left)->process;
    const struct gp_process *b = ((const struct gp_last_state *)right)->process;
    return a->rank != b->rank ? GP_COMPARE((uint32_t)a->rank, (uint32_t)b->rank)
                              : GP_COMPARE(a->index, b->index);
}

static int by_thread(const void *left, const void *right)
{
    const struct gp_open_item *a = left, *b = right;
    bool is_main[] = {a->thread->tid == a->thread->process->pid,
                      b->thread->tid == b->thread->process->pid};
    if (a->thread != b->thread)
        return is_main[0] != is_main[1] ? is_main[1] - is_main[0]
                                        : GP_COMPARE(a->thread->index, b->thread->index);
    return a->nests != b->nests ? b->nests - a->nests : GP_COMPARE(a->begin_ns, b->begin_ns);
}

/* Keeps the order of each stream's runs, and that of the streams' oldest. */
static void sort_by_stream(struct gp_pending *items, size_t count)
{
    for (size_t done = 1; done < count; done++) {
        size_t next = done;
        while (next < count && items[next].stream != items[done - 1].stream)
            next++;
        if (next == count)
            continue;
        struct gp_pending moved = items[next];
        memmove(&items[done + 1], &items[done], (next - done) * sizeof *items);
        items[done] = moved;
    }
}

static bool is_needed(const struct gp_post_mortem *post_mortem, const struct gp_catalog *catalog)
{
    for (size_t i = 0; i < post_mortem->states.count; i++)
        if (!gp_ended_in_order(post_mortem->states.items[i].process))
            return !catalog->whole || post_mortem->states.items[i].process->is_snapshot;
    return post_mortem->missing_ranks.count;
}

/* The reader has no remark if the missing ones were filtered out. */
static void find_missing_ranks(struct gp_post_mortem *post_mortem, const struct gp_catalog *catalog)
{
    bool lacks_some = false;
    for (size_t i = 0; i < catalog->remark_count; i++)
        lacks_some |= !strcmp(catalog->remarks[i].kind, "ranks") && catalog->remarks[i].spoils;
    uint32_t next = 0, rank_count = 0;
    for (size_t i = 0; lacks_some && i < post_mortem->states.count; i++) {
        const struct gp_process *process = post_mortem->states.items[i].process;
        rank_count = GP_MAX(rank_count, process->rank_count);
        for (; process->rank >= 0 && next <= (uint32_t)process->rank; next++)
            if (next != (uint32_t)process->rank)
                *GP_APPEND(post_mortem->missing_ranks) = next;
    }
    while (next < rank_count)
        *GP_APPEND(post_mortem->missing_ranks) = next++;
}

/* Of a rank: whatever went wrong or still runs, else its last process. A wrapper without events
 * adds nothing to a child that did not end in order. */
static bool matters(const struct gp_last_state *state, bool has_trouble, bool has_active_trouble,
                    const struct gp_last_state *last)
{
    const struct gp_process *process = state->process;
    if (process->ending == GP_ENDING_EXEC)
        return false;
    if (succeeded(process))
        return process->rank >= 0 && !has_trouble && state == last;
    return state->last_event_ns || !has_active_trouble;
}

static void choose(struct gp_post_mortem *post_mortem, bool keeps_any)
{
    struct gp_last_state *states = post_mortem->states.items;
    size_t count = post_mortem->states.count, kept = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool has_trouble = false, has_active_trouble = false;
        const struct gp_last_state *last = &states[first];
        for (; end < count && states[end].process->rank == states[first].process->rank; end++) {
            const struct gp_last_state *state = &states[end];
            if (state->process->ending == GP_ENDING_EXEC)
                continue;
            has_trouble |= !succeeded(state->process);
            has_active_trouble |= !succeeded(state->process) && state->last_event_ns;
            if (state->last_event_ns >= last->last_event_ns ||
                last->process->ending == GP_ENDING_EXEC)
                last = state;
        }
        for (size_t i = first; i < end; i++) {
            if (keeps_any && matters(&states[i], has_trouble, has_active_trouble, last))
                states[kept++] = states[i];
            else
                gp_last_state_free(&states[i]);
        }
    }
    post_mortem->states.count = kept;
}

/* ---- Silence ---- */

static void judge_silences(struct gp_post_mortem *post_mortem, const struct gp_catalog *catalog)
{
    GP_ARRAY(uint64_t) now_of_host = {0};
    struct gp_table last_losses = {0};
    for (size_t i = 0; i < catalog->process_count; i++) {
        uint64_t *now = GP_AT(now_of_host, catalog->processes[i]->host_index);
        *now = GP_MAX(*now, catalog->processes[i]->end_ns);
    }
    for (size_t i = 0; i < catalog->loss_count; i++) {
        const struct gp_loss *loss = &catalog->losses[i];
        uint64_t ns = loss->end_ns ? loss->end_ns : UINT64_MAX;
        if (loss->process && ns > gp_table_get(&last_losses, loss->process->index))
            gp_table_put(&last_losses, loss->process->index, ns);
    }
    for (size_t i = 0; i < post_mortem->states.count; i++) {
        struct gp_last_state *state = &post_mortem->states.items[i];
        const struct gp_process *process = state->process;
        state->until_ns =
            is_running(state) ? *GP_AT(now_of_host, process->host_index) : process->end_ns;
        state->last_event_ns = GP_MAX(state->last_event_ns, process->kept_from_ns);
        uint64_t lost_ns = gp_table_get(&last_losses, process->index);
        state->knows_silence =
            state->last_event_ns && !process->kept_until_ns && lost_ns <= state->last_event_ns;
        uint64_t silent_ns = gp_time_since(state, state->last_event_ns);
        state->is_silent =
            state->knows_silence && !succeeded(process) &&
            silent_ns >= (is_running(state) ? SILENCE_OF_RUNNING_NS : SILENCE_OF_ENDED_NS);
        state->is_stalled = state->is_silent && is_running(state) && !process->is_paused &&
                            silent_ns >= LULLS * state->longest_lull_ns;
        post_mortem->has_deaths |= !is_running(state) && !succeeded(process);
        if (state->clipped_ns + SILENCE_OF_ENDED_NS < process->end_ns)
            state->open.count = state->open_left_out = 0;
        if (state->open.count)
            qsort(state->open.items, state->open.count, sizeof *state->open.items, by_thread);
        sort_by_stream(state->pending.items, state->pending.count);
    }
    free(now_of_host.items);
    gp_table_free(&last_losses);
}

/* ---- Who was first ---- */

/* When something befell a process; 0 if it did not take part. */
typedef uint64_t moment_of(const struct gp_last_state *state);

static uint64_t ending_moment(const struct gp_last_state *state)
{
    return is_running(state) ? UINT64_MAX : gp_aligned(state->process, state->process->end_ns);
}

static uint64_t silence_moment(const struct gp_last_state *state)
{
    return state->knows_silence && !state->ended_first && !succeeded(state->process)
               ? gp_aligned(state->process, state->last_event_ns)
               : 0;
}

/* By how much one end must seem to come before another to have done so. */
static uint64_t slack_of_end(const struct gp_process *first, const struct gp_process *other)
{
    if (!first->end_was_seen || succeeded(first))
        return HEARTBEAT_NS;
    if (first->ending != GP_ENDING_KILLED)
        return first->ending == other->ending && first->status == other->status ? ONE_BLOW_NS : 0;
    /* Siblings are looked at in one round. */
    bool are_siblings =
        first->host_index == other->host_index && first->parent_pid == other->parent_pid;
    return are_siblings ? LIFE_CHECK_NS / 2 : LIFE_CHECK_NS;
}

/* The one that is ahead of all other ranks by more than their clocks can be wrong, or NULL. In a
 * parallel job, its launcher is left out. */
static struct gp_last_state *find_first(struct gp_post_mortem *post_mortem, moment_of *moment,
                                        uint64_t *lead_ns)
{
    struct gp_last_state *states = post_mortem->states.items, *first = NULL;
    size_t count = post_mortem->states.count;
    bool has_ranks = states->process->rank >= 0, has_rivals = false;
    while (has_ranks && states[count - 1].process->rank < 0)
        count--;
    for (size_t i = 0; i < count; i++)
        if (moment(&states[i]) && (!first || moment(&states[i]) < moment(first)))
            first = &states[i];
    *lead_ns = 0;
    for (size_t i = 0; first && i < count; i++) {
        const struct gp_last_state *other = &states[i];
        if (other == first || !moment(other) ||
            (has_ranks && other->process->rank == first->process->rank))
            continue;
        has_rivals = true;
        if (moment(other) == UINT64_MAX)
            continue;
        uint64_t doubt = gp_clock_doubt_ns(first->process, other->process);
        uint64_t lead = moment(other) - moment(first);
        uint64_t slack = moment == ending_moment ? slack_of_end(first->process, other->process) : 0;
        if (lead < LEAST_LEAD_NS + slack + (doubt == UINT64_MAX ? UNKNOWN_DOUBT_NS : doubt))
            return NULL;
        *lead_ns = *lead_ns ? GP_MIN(*lead_ns, lead) : lead;
    }
    return has_rivals && moment(first) != UINT64_MAX ? first : NULL;
}

/* ---- Groups ---- */

static uint64_t hash_text(uint64_t hash, const char *text, size_t size, bool with_digits)
{
    for (size_t i = 0; i < size && text[i]; i++)
        if (with_digits || !isdigit((unsigned char)text[i]))
            hash = gp_mix(hash, (unsigned char)text[i]);
    return gp_mix(hash, 0x100);
}

/* Threads and streams may come in any order. How much is queued behind the oldest work may vary. */
static uint64_t likeness_of(const struct gp_last_state *state, bool with_digits)
{
    const struct gp_process *process = state->process;
    uint64_t sum = 0, hash = 1;
    for (size_t i = 0; i < state->open.count; i++) {
        const struct gp_open_item *item = &state->open.items[i];
        hash = hash_text(hash, item->name, SIZE_MAX, with_digits);
        if (i + 1 == state->open.count || item[1].thread != item->thread) {
            sum += hash;
            hash = 1;
        }
    }
    for (size_t i = 0; i < state->pending.count; i++) {
        const struct gp_pending *pending = &state->pending.items[i];
        if (!i || pending[-1].stream != pending->stream)
            sum += hash_text(2, pending->name, SIZE_MAX, true);
    }
    const int32_t facts[] = {process->ending,    process->status,       process->rank < 0,
                             process->is_paused, !state->last_event_ns, state->knows_silence,
                             state->is_silent,   state->is_stalled,     state->ended_first,
                             state->silent_first};
    return hash_text(gp_hash(sum, facts, sizeof facts), process->command,
                     strcspn(process->command, " "), with_digits);
}

static size_t count_groups(const struct gp_post_mortem *post_mortem, bool with_digits)
{
    struct gp_table seen = {0};
    for (size_t i = 0; i < post_mortem->states.count; i++)
        gp_table_put(&seen, likeness_of(&post_mortem->states.items[i], with_digits), 1);
    size_t count = seen.count;
    gp_table_free(&seen);
    return count;
}

/* Among ranks that wait in one place, the first to have come is nothing special. */
static bool is_odd_silence(const struct gp_post_mortem *post_mortem,
                           const struct gp_last_state *first)
{
    uint64_t likeness = likeness_of(first, true), last_ns = 0;
    size_t count = 0, alike = 0;
    for (size_t i = 0; i < post_mortem->states.count; i++) {
        const struct gp_last_state *state = &post_mortem->states.items[i];
        if (!silence_moment(state) || (state->process->rank < 0) != (first->process->rank < 0))
            continue;
        count++;
        alike += likeness_of(state, true) == likeness;
        last_ns = GP_MAX(last_ns, silence_moment(state));
    }
    uint64_t lead_ns = post_mortem->silent_ahead_ns;
    return 2 * alike <= count ||
           (last_ns - silence_moment(first) < lead_ns + lead_ns / 4 && count > 2);
}

static void find_firsts(struct gp_post_mortem *post_mortem)
{
    struct gp_last_state *first =
        find_first(post_mortem, ending_moment, &post_mortem->ended_ahead_ns);
    if (first)
        first->ended_first = true;
    first = find_first(post_mortem, silence_moment, &post_mortem->silent_ahead_ns);
    if (first)
        first->silent_first = first->is_silent && is_odd_silence(post_mortem, first);
}

/* From the most telling to the least. */
static int standing_of(const struct gp_state_group *group, bool has_ranks)
{
    const struct gp_last_state *state = group->first;
    if (state->ended_first || state->silent_first)
        return !state->ended_first;
    return succeeded(state->process) || (has_ranks && state->process->rank < 0) ? 3 : 2;
}

static int by_oddness(const void *left, const void *right, void *has_ranks)
{
    const struct gp_state_group *a = left, *b = right;
    int standings[] = {standing_of(a, *(bool *)has_ranks), standing_of(b, *(bool *)has_ranks)};
    if (standings[0] != standings[1])
        return standings[0] - standings[1];
    if (a->process_count != b->process_count)
        return GP_COMPARE(a->process_count, b->process_count);
    if (is_running(a->first) != is_running(b->first))
        return is_running(a->first) - is_running(b->first);
    return a->first->is_silent != b->first->is_silent ? b->first->is_silent - a->first->is_silent
                                                      : GP_COMPARE(a->first, b->first);
}

static void form_groups(struct gp_post_mortem *post_mortem)
{
    /* "step 17" and "step 18" differ, unless every rank has a number of its own. */
    size_t exact = count_groups(post_mortem, true);
    bool with_digits = exact <= FEW_GROUPS || exact <= 2 * count_groups(post_mortem, false);
    struct gp_table places = {0};
    for (size_t i = 0; i < post_mortem->states.count; i++) {
        const struct gp_last_state *state = &post_mortem->states.items[i];
        uint64_t likeness = likeness_of(state, with_digits);
        if (!gp_table_get(&places, likeness)) {
            *GP_APPEND(post_mortem->groups) =
                (struct gp_state_group){state, .least_silent_ns = UINT64_MAX};
            gp_table_put(&places, likeness, post_mortem->groups.count);
        }
        struct gp_state_group *group =
            &post_mortem->groups.items[gp_table_get(&places, likeness) - 1];
        uint64_t silent_ns = gp_time_since(state, state->last_event_ns);
        group->least_silent_ns = GP_MIN(group->least_silent_ns, silent_ns);
        group->most_silent_ns = GP_MAX(group->most_silent_ns, silent_ns);
        group->process_count++;
        if (state->process->rank >= 0)
            *GP_APPEND(group->ranks) = (uint32_t)state->process->rank;
    }
    bool has_ranks = post_mortem->states.items->process->rank >= 0;
    struct gp_state_group *groups = post_mortem->groups.items;
    qsort_r(groups, post_mortem->groups.count, sizeof *groups, by_oddness, &has_ranks);
    for (size_t i = 0; i < post_mortem->groups.count; i++) {
        gp_sort_numbers(&groups[i].ranks);
        gp_table_put(&places, likeness_of(groups[i].first, with_digits), i + 1);
    }
    for (size_t i = 0; i < post_mortem->states.count; i++) {
        struct gp_last_state *state = &post_mortem->states.items[i];
        state->group = (uint32_t)gp_table_get(&places, likeness_of(state, with_digits)) - 1;
    }
    gp_table_free(&places);
}

void gp_post_mortem_finish(struct gp_post_mortem *post_mortem, const struct gp_catalog *catalog)
{
    if (!post_mortem->states.count)
        return;
    qsort(post_mortem->states.items, post_mortem->states.count, sizeof *post_mortem->states.items,
          by_rank);
    find_missing_ranks(post_mortem, catalog);
    choose(post_mortem, is_needed(post_mortem, catalog));
    if (!post_mortem->states.count)
        return;
    judge_silences(post_mortem, catalog);
    find_firsts(post_mortem);
    form_groups(post_mortem);
}
