#include "reader/selection.h"

#include <inttypes.h>

#include "reader/alignment.h"
#include "reader/state.h"
#include "support/message.h"

/* How far two readings of a live recording may differ on a recent time, as clock pairs come in. */
#define LIVE_SLACK_NS 10000

enum verdict {
    UNJUDGED,
    KEPT,
    LEFT_OUT
};

/* What was worked out for a name, which is then known by its id. */
struct judgement {
    uint8_t as_kernel; /* an enum verdict */
    uint8_t as_call;
    struct gp_name base;
};

struct gp_chosen_ranges {
    GP_ARRAY(struct gp_range_choice) choices;
    struct gp_occurrences *found; /* NULL until a reader needs them */
};

struct gp_selector {
    const struct gp_selection *selection;
    struct gp_visitor visitor;
    GP_ARRAY(struct judgement) by_name;
    struct gp_occurrences *occurrences;              /* its own, in a part */
    GP_ARRAY(const struct gp_stretches *) stretches; /* by process */
    struct gp_table kept_launches; /* for samples: a bit for each correlation, 64 to a key */
};

static bool mentions(const struct gp_work_row *row, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(row->name.text, parts[i]) || strstr(row->symbol.text, parts[i]))
            return true;
    return false;
}

static bool selects_name(const struct gp_selection *selection, const struct gp_work_row *row)
{
    return (!selection->kernels.count ||
            mentions(row, selection->kernels.items, selection->kernels.count)) &&
           !mentions(row, selection->excluded_kernels.items, selection->excluded_kernels.count);
}

static bool is_kernel(const struct gp_work_row *row)
{
    return row->what->work_class == GP_WORK_KERNEL;
}

static bool selects_place(const struct gp_selection *selection, const struct gp_work_row *row)
{
    return gp_is_within(selection->devices.items, selection->devices.count,
                        row->stream->device->number) &&
           (!is_kernel(row) ||
            gp_is_within(selection->dispatches.items, selection->dispatches.count, row->dispatch));
}

bool gp_selects_work(const struct gp_selection *selection, const struct gp_work_row *row)
{
    return selects_place(selection, row) && (!is_kernel(row) || selects_name(selection, row));
}

bool gp_selects_call(const struct gp_selection *selection, const struct gp_call_row *row)
{
    for (size_t i = 0; i < selection->calls.count; i++)
        if (!strcmp(row->name.text, selection->calls.items[i]))
            return true;
    return !selection->calls.count;
}

/* Where the group of brackets that ends at `end` begins; `end` if there is none. */
static const char *group_begin(const char *text, const char *end)
{
    static const char brackets[] = "()<>[]";
    const char *closer = end > text ? strchr(brackets, end[-1]) : NULL;
    if (!closer || (closer - brackets) % 2 == 0)
        return end;
    size_t depth = 0;
    for (const char *at = end; at-- > text;) {
        depth += *at == *closer;
        if (*at == closer[-1] && !--depth)
            return at;
    }
    return end;
}

static struct gp_name base_name(struct gp_names *names, struct gp_name full)
{
    const char *end = full.text + full.size;
    for (const char *before = NULL; before != end;) {
        before = end;
        end = group_begin(full.text, end);
        end -= end > full.text && end[-1] == ' ';
    }
    const char *begin = end;
    while (begin > full.text && begin[-1] != ' ' && begin[-1] != ':')
        begin--;
    return begin < end ? gp_intern(names, begin, (size_t)(end - begin)) : full;
}

static struct gp_selector *selector_of(struct gp_reader *reader)
{
    if (!reader->selector)
        reader->selector = gp_allocate(sizeof *reader->selector);
    return reader->selector;
}

struct gp_name gp_selected_name(struct gp_reader *reader, const struct gp_selection *selection,
                                const struct gp_work_row *row)
{
    if (!is_kernel(row))
        return row->name;
    if (selection->names_kernels_by_range && row->launch.range.size)
        return row->launch.range;
    if (selection->naming == GP_NAMES_MANGLED && row->symbol.size)
        return row->symbol;
    if (selection->naming != GP_NAMES_BASE)
        return row->name;
    struct gp_selector *selector = selector_of(reader);
    struct judgement *known = GP_AT(selector->by_name, row->name.id);
    if (!known->base.text)
        known->base = base_name(&reader->names, row->name);
    return known->base;
}

#define KEEPS(selector, kind, row)                  \
    (!(selector)->selection->filter.keeps_##kind || \
     (selector)->selection->filter.keeps_##kind((selector)->selection->filter.context, row))

#define PASS_ON(selector, kind, row)                                       \
    do {                                                                   \
        const struct gp_visitor *watcher = (selector)->selection->watcher; \
        if (watcher)                                                       \
            watcher->kind(watcher->context, row);                          \
        if ((selector)->visitor.kind)                                      \
            (selector)->visitor.kind((selector)->visitor.context, row);    \
    } while (0)

#define LEAVE_OUT(selector, kind, row)                                    \
    do {                                                                  \
        const struct gp_visitor *left_out = (selector)->visitor.left_out; \
        if (left_out)                                                     \
            left_out->kind(left_out->context, row);                       \
    } while (0)

static bool meets_ranges(struct gp_selector *selector, const struct gp_process *process,
                         uint64_t begin_ns, uint64_t end_ns)
{
    if (!selector->selection->ranges)
        return true;
    const struct gp_stretches **stretches = GP_AT(selector->stretches, process->index);
    if (!*stretches)
        *stretches = gp_stretches_of(selector->occurrences, process);
    return gp_stretches_meet(*stretches, begin_ns, end_ns);
}

static bool is_in_ranges(struct gp_selector *selector, const struct gp_process *process,
                         uint64_t ns)
{
    return meets_ranges(selector, process, ns, ns);
}

static bool was_launched_in_ranges(struct gp_selector *selector, const struct gp_work_row *row)
{
    uint64_t correlation = row->launch.correlation;
    if (!is_in_ranges(selector, row->stream->device->process,
                      correlation ? row->launch.begin_ns : row->begin_ns))
        return false;
    struct gp_table *kept = &selector->kept_launches;
    if (selector->selection->ranges && selector->visitor.sample && row->details->submission)
        gp_table_put(kept, correlation / 64,
                     gp_table_get(kept, correlation / 64) | UINT64_C(1) << correlation % 64);
    return true;
}

static bool was_sampled_in_ranges(struct gp_selector *selector, const struct gp_sample_row *row)
{
    if (!selector->selection->ranges || !row->correlation)
        return is_in_ranges(selector, row->device->process, row->ns);
    return gp_table_get(&selector->kept_launches, row->correlation / 64) >> row->correlation % 64 &
           1;
}

static bool keeps_name(struct gp_selector *selector, const struct gp_work_row *row)
{
    struct judgement *known = GP_AT(selector->by_name, row->symbol.id);
    if (known->as_kernel == UNJUDGED)
        known->as_kernel = selects_name(selector->selection, row) ? KEPT : LEFT_OUT;
    return known->as_kernel == KEPT;
}

static void select_work(void *context, const struct gp_work_row *row)
{
    struct gp_reader *reader = context;
    struct gp_selector *selector = reader->selector;
    if (!selects_place(selector->selection, row) || !was_launched_in_ranges(selector, row) ||
        !KEEPS(selector, work, row) || (is_kernel(row) && !keeps_name(selector, row))) {
        LEAVE_OUT(selector, work, row);
        return;
    }
    struct gp_work_row renamed = *row;
    if (is_kernel(row)) {
        renamed.name = gp_selected_name(reader, selector->selection, row);
        if (renamed.name.text != row->name.text)
            renamed.short_name = renamed.name;
    }
    PASS_ON(selector, work, &renamed);
}

static void select_call(void *context, const struct gp_call_row *row)
{
    struct gp_selector *selector = ((struct gp_reader *)context)->selector;
    struct judgement *known = GP_AT(selector->by_name, row->name.id);
    if (known->as_call == UNJUDGED)
        known->as_call = gp_selects_call(selector->selection, row) ? KEPT : LEFT_OUT;
    if (known->as_call == KEPT &&
        is_in_ranges(selector, row->span.thread->process, row->span.begin_ns) &&
        KEEPS(selector, call, row))
        PASS_ON(selector, call, row);
    else
        LEAVE_OUT(selector, call, row);
}

static void select_range(void *context, const struct gp_range_row *row)
{
    struct gp_selector *selector = ((struct gp_reader *)context)->selector;
    const struct gp_span *span = &row->span;
    const struct gp_process *process = span->thread->process;
    uint64_t slack_ns = process->ending == GP_ENDING_RUNNING ? LIVE_SLACK_NS : 0;
    slack_ns = GP_MIN(slack_ns, (span->end_ns - span->begin_ns) / 2);
    if (meets_ranges(selector, process, span->begin_ns, span->begin_ns + slack_ns) &&
        KEEPS(selector, range, row))
        PASS_ON(selector, range, row);
    else
        LEAVE_OUT(selector, range, row);
}

static void select_reading(void *context, const struct gp_reading_row *row)
{
    struct gp_selector *selector = ((struct gp_reader *)context)->selector;
    const struct gp_intervals *devices = &selector->selection->devices;
    if (gp_is_within(devices->items, devices->count, row->device->number) &&
        meets_ranges(selector, row->device->process, row->begin_ns, row->end_ns))
        PASS_ON(selector, reading, row);
}

/* A sample goes with its kernel. One without a dispatch is in no range of dispatches. */
static void select_sample(void *context, const struct gp_sample_row *row)
{
    struct gp_reader *reader = context;
    struct gp_selector *selector = reader->selector;
    struct gp_stream whole = {.device = row->device};
    struct gp_work_row kernel = {.what = &(struct gp_work){.work_class = GP_WORK_KERNEL},
                                 .stream = &whole,
                                 .name = row->kernel,
                                 .symbol = row->symbol,
                                 .dispatch = row->dispatch};
    if (!selects_place(selector->selection, &kernel) || !keeps_name(selector, &kernel) ||
        !was_sampled_in_ranges(selector, row))
        return;
    struct gp_sample_row renamed = *row;
    renamed.kernel = gp_selected_name(reader, selector->selection, &kernel);
    if (renamed.kernel.text != row->kernel.text)
        renamed.short_name = renamed.kernel;
    selector->visitor.sample(selector->visitor.context, &renamed);
}

static void select_host_sample(void *context, const struct gp_host_sample_row *row)
{
    struct gp_selector *selector = ((struct gp_reader *)context)->selector;
    if (is_in_ranges(selector, row->process, row->ns))
        PASS_ON(selector, host_sample, row);
}

static bool leaves_rows_out(const struct gp_selection *selection)
{
    return selection->kernels.count || selection->excluded_kernels.count ||
           selection->dispatches.count || selection->devices.count || selection->calls.count ||
           selection->ranges;
}

static bool changes_rows(const struct gp_selection *selection)
{
    const struct gp_row_filter *filter = &selection->filter;
    return leaves_rows_out(selection) || selection->naming || selection->names_kernels_by_range ||
           filter->keeps_call || filter->keeps_range || filter->keeps_work || selection->watcher;
}

void gp_apply_selection(struct gp_reader *reader)
{
    const struct gp_selection *selection = reader->selector ? reader->selector->selection : NULL;
    if (!selection || !changes_rows(selection))
        return;
    if (leaves_rows_out(selection))
        gp_remark(reader, "note", false, "filters leave some kernels, copies or calls out");
    struct gp_visitor *visitor = &reader->visitor;
    reader->selector->visitor = *visitor;
    visitor->context = reader;
    visitor->call = visitor->call ? select_call : NULL;
    visitor->range = visitor->range ? select_range : NULL;
    visitor->work = visitor->work || (visitor->sample && selection->ranges) ? select_work : NULL;
    visitor->reading = visitor->reading ? select_reading : NULL;
    visitor->sample = visitor->sample ? select_sample : NULL;
    visitor->host_sample = visitor->host_sample ? select_host_sample : NULL;
}

void gp_end_selection(struct gp_reader *reader)
{
    if (!reader->selector)
        return;
    free(reader->selector->by_name.items);
    if (reader->is_part)
        gp_occurrences_free(reader->selector->occurrences);
    free(reader->selector->stretches.items);
    gp_table_free(&reader->selector->kept_launches);
    free(reader->selector);
}

void gp_choose_range(struct gp_selection *selection, struct gp_range_choice choice)
{
    if (!selection->ranges)
        selection->ranges = gp_allocate(sizeof *selection->ranges);
    *GP_APPEND(selection->ranges->choices) = choice;
}

static void require_rank(const struct gp_catalog *catalog, struct gp_interval wanted)
{
    uint32_t rank_count = 0;
    for (size_t i = 0; i < catalog->process_count; i++) {
        const struct gp_process *process = catalog->processes[i];
        if (process->rank >= 0 && gp_is_within(&wanted, 1, (uint64_t)process->rank))
            return;
        rank_count = GP_MAX(rank_count, process->rank_count);
    }
    const char *others = wanted.last > wanted.first ? " or the rest of its span" : "";
    if (rank_count)
        gp_fatal("--rank: nothing was recorded of rank %" PRIu64
                 "%s; the job has ranks 0 to %" PRIu32,
                 wanted.first, others, rank_count - 1);
    gp_fatal("--rank: nothing was recorded of rank %" PRIu64 "%s; only a parallel job has ranks, "
             "and 'gpuprof report' lists them",
             wanted.first, others);
}

static void require_ranks(const struct gp_reader *reader, const struct gp_intervals *ranks)
{
    for (size_t i = 0; i < ranks->count; i++)
        require_rank(&reader->catalog, ranks->items[i]);
}

static void keep_ranks(struct gp_reader *reader, const struct gp_intervals *ranks)
{
    if (ranks->count)
        gp_reader_keep_ranks(reader, ranks->items, ranks->count);
}

static struct gp_occurrences *find_ranges(const struct gp_reader *reader,
                                          const struct gp_selection *selection)
{
    struct gp_reader *scout = gp_reader_reopen(reader);
    keep_ranks(scout, &selection->ranks);
    struct gp_occurrences *found = gp_find_occurrences(scout, selection->ranges->choices.items,
                                                       selection->ranges->choices.count);
    gp_reader_close(scout);
    return found;
}

static void align(struct gp_reader *reader, const char *range)
{
    if (!range)
        return;
    struct gp_meetings *meetings = gp_find_meetings(reader, range, NULL);
    if (!meetings)
        exit(gp_fatal_status);
    gp_align_hosts(reader, meetings);
    free(meetings);
}

void gp_reader_select(struct gp_reader *reader, const struct gp_selection *selection)
{
    struct gp_selector *selector = selector_of(reader);
    struct gp_chosen_ranges *ranges = selection->ranges;
    selector->selection = selection;
    if (!reader->is_part) {
        require_ranks(reader, &selection->ranks);
        align(reader, selection->align_on);
    }
    keep_ranks(reader, &selection->ranks);
    if (!ranges)
        return;
    if (reader->is_part) {
        selector->occurrences = find_ranges(reader, selection);
        return;
    }
    selector->occurrences = ranges->found =
        ranges->found ? ranges->found : find_ranges(reader, selection);
    for (size_t i = 0; i < ranges->choices.count; i++)
        if (gp_why_unmatched(ranges->found, i))
            gp_fatal("--range: %s", gp_why_unmatched(ranges->found, i));
}

static uint64_t bit_of(size_t choice)
{
    return UINT64_C(1) << GP_MIN(choice, 63);
}

uint64_t gp_found_chosen_ranges(const struct gp_reader *part)
{
    const struct gp_selector *selector = part->selector;
    uint64_t found = 0;
    for (size_t i = 0;
         selector && selector->occurrences && i < selector->selection->ranges->choices.count; i++)
        found |= gp_why_unmatched(selector->occurrences, i) ? 0 : bit_of(i);
    return found;
}

void gp_check_selection(struct gp_reader *whole, const struct gp_selection *selection,
                        uint64_t found_ranges)
{
    require_ranks(whole, &selection->ranks);
    for (size_t i = 0; selection->ranges && i < selection->ranges->choices.count; i++) {
        const struct gp_range_choice *choice = &selection->ranges->choices.items[i];
        if (!(found_ranges & bit_of(i)))
            gp_fatal("--range: no process has occurrence %" PRIu64 " of a range named '%s'",
                     choice->first, choice->name);
    }
}

bool gp_hides_launches(const struct gp_reader *reader)
{
    const struct gp_selection *selection = reader->selector ? reader->selector->selection : NULL;
    return selection && (selection->calls.count || selection->filter.hides_launches);
}

void gp_selection_rewind(struct gp_selection *selection)
{
    if (selection->ranges) {
        gp_occurrences_free(selection->ranges->found);
        selection->ranges->found = NULL;
    }
}

void gp_selection_free(struct gp_selection *selection)
{
    if (selection->ranges) {
        gp_occurrences_free(selection->ranges->found);
        free(selection->ranges->choices.items);
        free(selection->ranges);
    }
    free(selection->ranks.items);
    free(selection->kernels.items);
    free(selection->excluded_kernels.items);
    free(selection->dispatches.items);
    free(selection->devices.items);
    free(selection->calls.items);
}
