#include "analysis/ranks/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "reader/short_name.h"

#define INDENT "  "
#define NAME_WIDTH 48

enum column {
    BUSY,
    OF_SPAN,
    OF_MEAN,
    COLLECTIVES,
    WAITING
};

/* ---- Who waits ---- */

static void add_place(struct gp_bytes *line, enum gp_place_kind kind, const char *name)
{
#define X(kind, key, words) words,
    static const char *const words[] = {GP_PLACE_KINDS(X)};
#undef X
    gp_bytes_print(line, "%s \"", words[kind]);
    char *shortened = kind == GP_PLACE_KERNEL ? gp_short_name_within(name, NAME_WIDTH) : NULL;
    gp_add_cut(line, shortened ? shortened : name, NAME_WIDTH);
    free(shortened);
    gp_bytes_print(line, "\"");
}

static void add_wait(struct gp_bytes *line, const struct gp_wait *wait, bool names_late)
{
    if (names_late) {
        gp_bytes_print(line, "For ");
        gp_add_ranks(line, &wait->late_ranks);
        gp_bytes_print(line, " they");
    } else {
        gp_bytes_print(line, "They");
    }
    gp_bytes_print(line, " wait %s (%s) ", gp_duration_figure(wait->typical_ns).text,
                   gp_share_figure(wait->typical_ns, wait->span_ns).text);
    add_place(line, wait->kind, wait->name);
    gp_bytes_print(line, "; rank %" PRId32 " %s %s.", wait->latest->process->rank,
                   wait->is_late_ns_bound ? "under" : "only",
                   gp_duration_figure(wait->late_ns).text);
}

static void add_cause(struct gp_bytes *line, const struct gp_wait *wait)
{
    gp_bytes_print(line, "Rank %" PRId32 " spends %s ", wait->latest->process->rank,
                   gp_duration_figure(wait->cause->total_ns).text);
    add_place(line, wait->cause->kind, wait->cause->name);
    if (wait->cause_typical_ns)
        gp_bytes_print(line, "; they spend %s%s.", wait->is_cause_typical_bound ? "under " : "",
                       gp_duration_figure(wait->cause_typical_ns).text);
    else
        gp_bytes_print(line, "; they do not go there.");
}

static void flush(struct gp_bytes *text, struct gp_bytes *line, const char *lead, size_t width)
{
    gp_add_wrapped(text, lead, INDENT INDENT, (const char *)line->items, width);
    line->count = 0;
}

void gp_add_waits(struct gp_bytes *text, const struct gp_summary *summary, size_t width,
                  size_t most_waits)
{
    const struct gp_ranks *ranks = &summary->ranks;
    const struct gp_wait *waits = ranks->waits.items;
    if (!ranks->waits.count)
        return;
    struct gp_bytes line = {0};
    gp_bytes_print(text, "\n");
    if (ranks->late.count) {
        gp_bytes_print(&line, "The others wait for ");
        gp_add_ranks(&line, &ranks->late);
        bool is_one_host = summary->catalog->host_count > 1;
        for (size_t i = 0; i < ranks->list.count; i++)
            is_one_host &=
                !ranks->list.items[i].is_late ||
                !strcmp(ranks->list.items[i].process->host, waits->latest->process->host);
        if (is_one_host)
            gp_bytes_print(&line, ", on %s", waits->latest->process->host);
        gp_bytes_print(&line, ".");
    } else {
        gp_bytes_print(&line, "No one rank is always late: the others wait for several in turn.");
    }
    flush(text, &line, "", width);
    size_t shown = GP_MIN(ranks->waits.count, GP_MAX(most_waits, ranks->late.count ? 1U : 2U));
    for (size_t i = 0; i < shown; i++) {
        add_wait(&line, &waits[i], !waits[i].latest->is_late);
        flush(text, &line, INDENT, width);
    }
    if (ranks->late.count && waits->cause) {
        add_cause(&line, waits);
        flush(text, &line, INDENT, width);
    }
    free(line.items);
}

/* ---- The grid ---- */

static bool has_collectives(const struct gp_ranks *ranks)
{
    for (size_t i = 0; i < ranks->list.count; i++)
        if (ranks->list.items[i].collective_count)
            return true;
    return false;
}

size_t gp_rank_lines(const struct gp_ranks *ranks)
{
    return gp_has_ranks(ranks) &&
                   (ranks->busy_count || ranks->waits.count || has_collectives(ranks))
               ? ranks->list.count
               : 0;
}

static uint64_t waiting_ns(const struct gp_rank *rank)
{
    return rank->waiting ? rank->waiting->total_ns : 0;
}

/* The busiest first, then those that wait least. */
static int by_load(const void *left, const void *right)
{
    const struct gp_rank *a = *(const struct gp_rank *const *)left;
    const struct gp_rank *b = *(const struct gp_rank *const *)right;
    if (a->load_ns != b->load_ns)
        return GP_COMPARE(b->load_ns, a->load_ns);
    return waiting_ns(a) != waiting_ns(b) ? GP_COMPARE(waiting_ns(a), waiting_ns(b))
                                          : GP_COMPARE(a, b);
}

static struct gp_short_text time_if(bool is_known, uint64_t ns)
{
    return is_known ? gp_duration_figure(ns) : gp_figure(GP_NOT_MEASURED);
}

static void add_rank(struct gp_grid *grid, const struct gp_summary *summary,
                     const struct gp_rank *rank, const char *role)
{
    const struct gp_ranks *ranks = &summary->ranks;
    bool with_host = summary->catalog->host_count > 1;
    struct gp_grid_line *line =
        gp_add_grid_line(grid, "rank %" PRId32 "%s%s", rank->process->rank, with_host ? " on " : "",
                         with_host ? rank->process->host : "");
    if (role || rank->is_late)
        snprintf(line->note, sizeof line->note, " (%s%s%s)", rank->is_late ? "late" : "",
                 rank->is_late && role ? ", " : "", role ? role : "");
    line->cells[BUSY] = time_if(rank->work_count, rank->busy_ns);
    line->cells[OF_SPAN] = gp_share_figure(rank->busy_ns, rank->work_count ? rank->span_ns : 0);
    line->cells[OF_MEAN] =
        rank->work_count && gp_knows_imbalance(ranks)
            ? gp_figure("%+.1f%%", 100 * ((double)rank->load_ns / (double)ranks->mean_load_ns - 1))
            : gp_figure(GP_NOT_MEASURED);
    line->cells[COLLECTIVES] = time_if(rank->collective_count, rank->collective_ns);
    line->cells[WAITING] = time_if(rank->waiting, waiting_ns(rank));
}

static void add_headings(struct gp_grid *grid, const struct gp_summary *summary)
{
    const struct gp_ranks *ranks = &summary->ranks;
    struct gp_grid_line *line = gp_add_grid_line(grid, "Ranks");
    if (gp_knows_imbalance(ranks))
        snprintf(line->note, sizeof line->note, " (%s; imbalance %.1f%%)",
                 gp_grouped(ranks->list.count).text, 100 * gp_imbalance(ranks));
    else
        snprintf(line->note, sizeof line->note, " (%s)", gp_grouped(ranks->list.count).text);
    if (ranks->busy_count)
        line->cells[BUSY] = gp_figure("busy");
    if (ranks->busy_count && gp_knows_idle_time(summary) && !summary->coverage.paused_ns)
        line->cells[OF_SPAN] = gp_figure("of span");
    if (gp_knows_imbalance(ranks))
        line->cells[OF_MEAN] = gp_figure("vs mean");
    if (has_collectives(ranks))
        line->cells[COLLECTIVES] = gp_figure("collectives");
    if (ranks->waits.count)
        line->cells[WAITING] = gp_figure("waiting");
    grid->optional = 1 << OF_SPAN;
}

static void add_extremes(struct gp_grid *grid, const struct gp_summary *summary, size_t lines)
{
    const struct gp_ranks *ranks = &summary->ranks;
    size_t count = ranks->list.count;
    const struct gp_rank **sorted = gp_allocate(count * sizeof(const struct gp_rank *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &ranks->list.items[i];
    qsort(sorted, count, sizeof(const struct gp_rank *), by_load);
    const struct gp_rank *latest = ranks->late.count ? ranks->waits.items->latest : NULL;
    if (latest && latest != sorted[0] && latest != sorted[count - 1] && lines > 3) {
        add_rank(grid, summary, latest, NULL);
        lines--;
    } else {
        latest = NULL;
    }
    size_t bottom = GP_MAX((lines - 1) / 2, 1U), top = GP_MAX(lines - 1 - bottom, 1U);
    for (size_t i = 0; i < count; i++) {
        const char *role = i == count / 2       ? "median"
                           : !ranks->busy_count ? NULL
                           : !i                 ? "busiest"
                           : i == count - 1     ? "least busy"
                                                : NULL;
        if ((i < top || i >= count - bottom || (i == count / 2 && lines > 2)) &&
            (role || !latest || sorted[i] != latest))
            add_rank(grid, summary, sorted[i], role);
    }
    free(sorted);
}

void gp_fill_ranks(struct gp_grid *grid, const struct gp_summary *summary, size_t lines)
{
    const struct gp_ranks *ranks = &summary->ranks;
    add_headings(grid, summary);
    if (lines < ranks->list.count)
        add_extremes(grid, summary, lines);
    else
        for (size_t i = 0; i < ranks->list.count; i++)
            add_rank(grid, summary, &ranks->list.items[i], NULL);
}
