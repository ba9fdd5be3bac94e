#include "analysis/post_mortem/text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/grid.h"
#include "support/message.h"

#define INDENT "  "
#define DETAIL_INDENT "    "
#define WRAP_INDENT "      "
#define NAME_WIDTH 60
#define COMMAND_WIDTH 30
#define MOST_DETAILS 4 /* threads, and streams, of a group */

struct page {
    const struct gp_post_mortem *post_mortem;
    const struct gp_catalog *catalog;
    size_t width;
    size_t details;
    bool names_commands;
};

static void flush(struct gp_bytes *text, struct gp_bytes *line, const char *lead, size_t width)
{
    gp_add_wrapped(text, lead, *lead ? WRAP_INDENT : INDENT, (const char *)line->items, width);
    line->count = 0;
}

/* ---- Who, and how it ended ---- */

static size_t program_size(const struct gp_process *process)
{
    return strcspn(process->command, " ");
}

static void add_who(struct gp_bytes *line, const struct page *page,
                    const struct gp_state_group *group)
{
    const struct gp_process *process = group->first->process;
    bool is_one = group->process_count == 1;
    if (group->ranks.count)
        gp_add_ranks(line, &group->ranks);
    else if (is_one)
        gp_bytes_print(line, "process %" PRIu32, process->pid);
    else
        gp_bytes_print(line, "%s processes", gp_grouped(group->process_count).text);
    struct gp_bytes notes = {0};
    if (group->ranks.count && group->process_count > group->ranks.count)
        gp_bytes_print(&notes, ", %s processes", gp_grouped(group->process_count).text);
    if (page->names_commands || !group->ranks.count) {
        char *program = gp_copy_text(process->command, program_size(process));
        gp_bytes_print(&notes, ", ");
        gp_add_cut(&notes, strrchr(program, '/') ? strrchr(program, '/') + 1 : program,
                   COMMAND_WIDTH);
        free(program);
    }
    if (is_one && group->ranks.count)
        gp_bytes_print(&notes, ", pid %" PRIu32, process->pid);
    if (is_one && page->catalog->host_count > 1)
        gp_bytes_print(&notes, " on %s", process->host);
    if (notes.count > strlen(", "))
        gp_bytes_print(line, " (%s)", (const char *)notes.items + strlen(", "));
    free(notes.items);
}

static void add_ending(struct gp_bytes *line, const struct gp_process *process)
{
    if (process->ending == GP_ENDING_SIGNAL)
        gp_bytes_print(line, "ended by signal %d (%s)", process->status,
                       strsignal(process->status));
    else if (process->ending == GP_ENDING_KILLED)
        gp_bytes_print(line, "killed or crashed");
    else if (process->ending == GP_ENDING_RUNNING)
        gp_bytes_print(line, "running");
    else if (process->ending == GP_ENDING_UNKNOWN)
        gp_bytes_print(line, "last seen alive");
    else if (process->status >= 0)
        gp_bytes_print(line, "exited with status %d", process->status);
    else
        gp_bytes_print(line, "exited");
}

static void add_silence(struct gp_bytes *line, const struct gp_state_group *group)
{
    const struct gp_last_state *state = group->first;
    bool is_running = state->process->ending == GP_ENDING_RUNNING;
    struct gp_short_text least = gp_duration_figure(group->least_silent_ns);
    struct gp_short_text most = gp_duration_figure(group->most_silent_ns);
    bool is_spread = group->most_silent_ns - group->least_silent_ns > group->most_silent_ns / 10;
    struct gp_short_text time = is_spread ? gp_figure("%s to %s", least.text, most.text) : least;
    if (!state->last_event_ns)
        gp_bytes_print(line, ", no events");
    else if (!state->knows_silence)
        gp_bytes_print(line, ", last events not recorded");
    else if (state->last_event_ns == state->process->kept_from_ns) /* a ring took the last */
        gp_bytes_print(line, ", no event in the %s that the ring has kept", time.text);
    else if (state->is_silent)
        gp_bytes_print(line, is_running ? ", silent for %s" : ", after %s of silence", time.text);
    else if (is_running)
        gp_bytes_print(line, ", last event %s ago", time.text);
    if (state->process->is_paused && state->knows_silence)
        gp_bytes_print(line, "; calls and device work may have gone unrecorded");
}

/* ---- What it was doing ---- */

static void add_thread(struct gp_bytes *line, const struct gp_state_group *group,
                       const struct gp_open_item *items, size_t count)
{
    const struct gp_thread *thread = items->thread;
    if (thread->tid == thread->process->pid) {
        gp_bytes_print(line, "main thread");
    } else {
        gp_bytes_print(line, "thread");
        if (group->process_count == 1 || !*thread->name)
            gp_bytes_print(line, " %" PRIu32, thread->tid);
        if (*thread->name)
            gp_bytes_print(line, " \"%s\"", thread->name);
    }
    for (size_t i = 0; i < count; i++) {
        const struct gp_open_item *item = &items[i];
        if (!item->nests)
            gp_bytes_print(line, "%s started ", i ? ";" : ":");
        else if (i)
            gp_bytes_print(line, item->nesting > item[-1].nesting + 1 ? " > ... > " : " > ");
        else
            gp_bytes_print(line, ": in ");
        gp_add_cut(line, item->name, NAME_WIDTH);
        gp_bytes_print(line, "%s [%s]", item->is_call ? "()" : "",
                       gp_duration_figure(gp_time_since(group->first, item->begin_ns)).text);
    }
}

static void add_stream(struct gp_bytes *line, const struct gp_last_state *state,
                       const struct gp_pending *items, size_t count)
{
    const struct gp_device *device = items->stream->device;
    gp_bytes_print(line, "unfinished on %s %" PRIu32 ", stream %" PRIu32 ": ",
                   gp_api_name(device->api), device->number, items->stream->number);
    for (size_t i = 0; i < count; i++) {
        const struct gp_pending *pending = &items[i];
        gp_bytes_print(line, "%s", i ? ", then " : "");
        if (!pending->name) {
            gp_bytes_print(line, "%s more", gp_grouped(pending->count).text);
            continue;
        }
        if (pending->count > 1)
            gp_bytes_print(line, "%s x ", gp_grouped(pending->count).text);
        gp_add_cut(line, pending->short_name, NAME_WIDTH);
        if (!i && pending->launched_ns)
            gp_bytes_print(line, " [%s]",
                           gp_duration_figure(gp_time_since(state, pending->launched_ns)).text);
    }
}

static void add_group(struct gp_bytes *text, const struct page *page,
                      const struct gp_state_group *group)
{
    const struct gp_last_state *state = group->first;
    struct gp_bytes line = {0};
    add_who(&line, page, group);
    gp_bytes_print(&line, ": ");
    add_ending(&line, state->process);
    add_silence(&line, group);
    if (!state->open.count && !state->pending_count && state->knows_silence &&
        !gp_ended_in_order(state->process))
        gp_bytes_print(&line, "; in no range or call");
    flush(text, &line, INDENT, page->width);

    size_t threads = 0, streams = 0;
    uint64_t open_left = state->open_left_out, pending_left = state->pending_count;
    const struct gp_open_item *open = state->open.items;
    for (size_t first = 0, end = 0; first < state->open.count; first = end) {
        while (end < state->open.count && open[end].thread == open[first].thread)
            end++;
        if (threads++ >= page->details) {
            open_left += end - first;
            continue;
        }
        add_thread(&line, group, open + first, end - first);
        flush(text, &line, DETAIL_INDENT, page->width);
    }
    const struct gp_pending *pending = state->pending.items;
    for (size_t first = 0, end = 0; first < state->pending.count && streams++ < page->details;
         first = end) {
        for (; end < state->pending.count && pending[end].stream == pending[first].stream; end++)
            pending_left -= pending[end].count;
        add_stream(&line, state, pending + first, end - first);
        flush(text, &line, DETAIL_INDENT, page->width);
    }
    if (open_left)
        gp_bytes_print(&line, "and %s more open range%s or call%s", gp_grouped(open_left).text,
                       gp_plural(open_left), gp_plural(open_left));
    if (pending_left)
        gp_bytes_print(&line, "%sand %s unfinished on other streams", open_left ? ", " : "",
                       gp_grouped(pending_left).text);
    if (line.count)
        flush(text, &line, DETAIL_INDENT, page->width);
    free(line.items);
}

/* ---- The whole ---- */

static void add_first(struct gp_bytes *line, const struct gp_last_state *state, const char *what,
                      uint64_t lead_ns)
{
    const struct gp_process *process = state->process;
    gp_bytes_print(line, " %s %" PRIu32 " %s first", process->rank >= 0 ? "Rank" : "Process",
                   process->rank >= 0 ? (uint32_t)process->rank : process->pid, what);
    if (lead_ns)
        gp_bytes_print(line, ", %s before the next", gp_duration_figure(lead_ns).text);
    gp_bytes_print(line, ".");
}

static bool has_open(const struct gp_last_state *state, const char *name)
{
    for (size_t i = 0; i < state->open.count; i++)
        if (!strcmp(state->open.items[i].name, name))
            return true;
    return false;
}

/* Needs no clocks: most ranks are stuck in one place, and a few are stuck outside it. */
static void add_absentees(struct gp_bytes *line, const struct gp_post_mortem *post_mortem)
{
    const struct gp_state_group *groups = post_mortem->groups.items, *most = groups, *odd = NULL;
    size_t count = 0;
    for (const struct gp_state_group *group = groups; group < groups + post_mortem->groups.count;
         group++) {
        if (group->first->silent_first)
            return;
        count += group->ranks.count;
        most = group->ranks.count > most->ranks.count ? group : most;
        if (!odd && group->ranks.count && group->first->is_silent && !group->first->ended_first)
            odd = group;
    }
    if (!odd || !most->first->is_silent || 2 * most->ranks.count <= count)
        return;
    const struct gp_open_item *open = most->first->open.items;
    for (size_t i = 0; i < most->first->open.count && open[i].thread == open->thread; i++) {
        if (has_open(odd->first, open[i].name))
            continue;
        gp_bytes_print(line, " Most ranks are in \"");
        gp_add_cut(line, open[i].name, NAME_WIDTH);
        gp_bytes_print(line, "\", but not ");
        gp_add_ranks(line, &odd->ranks);
        gp_bytes_print(line, ".");
        return;
    }
}

static void add_heading(struct gp_bytes *text, const struct page *page)
{
    const struct gp_post_mortem *post_mortem = page->post_mortem;
    size_t running = 0, stalled = 0, active = 0;
    uint64_t stalled_ns = UINT64_MAX;
    bool is_snapshot = false;
    for (size_t i = 0; i < post_mortem->states.count; i++) {
        const struct gp_last_state *state = &post_mortem->states.items[i];
        running += state->process->ending == GP_ENDING_RUNNING;
        stalled += state->is_stalled;
        active += state->process->ending == GP_ENDING_RUNNING && state->last_event_ns &&
                  !state->is_stalled;
        if (state->is_stalled)
            stalled_ns = GP_MIN(stalled_ns, gp_time_since(state, state->last_event_ns));
        is_snapshot |= state->process->is_snapshot;
    }
    struct gp_bytes line = {0};
    gp_bytes_print(&line, post_mortem->has_deaths || !running ? "Post-mortem."
                          : is_snapshot                       ? "At the time of the snapshot."
                                                              : "Still running.");
    for (size_t i = 0; i < post_mortem->groups.count; i++) {
        const struct gp_last_state *state = post_mortem->groups.items[i].first;
        if (state->ended_first)
            add_first(&line, state, gp_ended_in_order(state->process) ? "exited" : "died",
                      post_mortem->ended_ahead_ns);
        if (state->silent_first)
            add_first(&line, state, "fell silent", post_mortem->silent_ahead_ns);
    }
    add_absentees(&line, post_mortem);
    if (stalled && !active)
        gp_bytes_print(&line, " Nothing has happened for %s, which is longer than ever before.",
                       gp_duration_figure(stalled_ns).text);
    if (post_mortem->missing_ranks.count) {
        gp_bytes_print(&line, " Nothing was recorded of ");
        gp_add_ranks(&line, &post_mortem->missing_ranks);
        gp_bytes_print(&line, ".");
    }
    gp_bytes_print(text, "\n");
    flush(text, &line, "", page->width);
    free(line.items);
}

/* The first `shown` - 1 groups, and the largest of the rest, to which they are the exceptions. */
static void add_groups(struct gp_bytes *text, const struct page *page, size_t shown)
{
    const struct gp_state_group *groups = page->post_mortem->groups.items;
    size_t count = page->post_mortem->groups.count, largest = shown - 1, left = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < shown)
            add_group(text, page, &groups[i]);
        else
            left += groups[i].process_count;
        if (i >= shown && groups[i].process_count > groups[largest].process_count)
            largest = i;
    }
    add_group(text, page, &groups[largest]);
    left -= groups[largest].process_count;
    if (left)
        gp_bytes_print(text, INDENT "%s more process%s in %s other state%s; see --top\n",
                       gp_grouped(left).text, left == 1 ? "" : "es", gp_grouped(count - shown).text,
                       gp_plural(count - shown));
}

void gp_add_post_mortem(struct gp_bytes *text, const struct gp_summary *summary, size_t width,
                        size_t most_lines, size_t top)
{
    const struct gp_post_mortem *post_mortem = &summary->ranks.post_mortem;
    if (!gp_has_post_mortem(post_mortem))
        return;
    struct page page = {post_mortem, summary->catalog, width, top ? SIZE_MAX : MOST_DETAILS, false};
    const struct gp_process *some = post_mortem->groups.items->first->process;
    bool is_healthy = !post_mortem->has_deaths;
    for (size_t i = 0; i < post_mortem->groups.count; i++) {
        const struct gp_last_state *state = post_mortem->groups.items[i].first;
        page.names_commands |=
            state->process->rank >= 0 &&
            (program_size(state->process) != program_size(some) ||
             strncmp(state->process->command, some->command, program_size(some)) != 0);
        is_healthy &= !state->is_silent;
    }
    most_lines /= is_healthy ? 2 : 1;
    size_t start = text->count, count = post_mortem->groups.count;
    size_t least = GP_MIN(count, is_healthy ? 1 : 3); /* the dead, the silent and the rest */
    for (size_t shown = GP_MIN(count, top ? top : GP_MAX(most_lines, least));;) {
        add_heading(text, &page);
        add_groups(text, &page, shown);
        if (top || gp_lines_taken((const char *)text->items + start, width) <= most_lines ||
            (page.details == 1 && shown == least))
            return;
        text->count = start;
        if (page.details > 2 || shown == least)
            page.details--;
        else
            shown--;
    }
}
