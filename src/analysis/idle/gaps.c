/* Finds the gaps between the work of each device of a host, and the cause of each. */
#include <stdlib.h>

#include "analysis/idle/costs.h"
#include "analysis/idle/history.h"
#include "analysis/idle/sums.h"
#include "support/heap.h"

#define BRIEF_NS 200000   /* the most that a host takes when it launches as fast as it can */
#define AHEAD_NS 50000    /* a launch this long before a gap was in time */
#define EARLY_LIMIT 65536 /* as in busy.c, whose union must be the same */

struct device {
    uint64_t launch_ns; /* the latest */
    uint64_t copy_ns;   /* the launch of the last work, if it may have blocked the host; or 0 */
    struct gp_idle_stretch stretch;
    enum gp_idle_cause stretch_cause;
    struct gp_heap early; /* work that was shifted to its launch arrives ahead of its turn */
};

struct process {
    bool is_seen;
    struct gp_windows windows;
    size_t window;             /* the first that may end after the latest gap begins */
    GP_ARRAY(uint8_t) has_run; /* a bit for each name id */
};

struct gp_idle_reading {
    struct gp_reader *reader;
    struct gp_histories histories;
    GP_ARRAY(struct device) devices;
    GP_ARRAY(struct process) processes;
};

struct early_work {
    struct gp_work_row row;
    struct gp_work what;
};

struct gap {
    uint64_t begin_ns;
    uint64_t end_ns;
    bool is_warm_up;
    bool is_synced;
    uint64_t host_ns;
    struct gp_name name; /* its text is NULL if there is none to tell */
};

void gp_idle_begin(struct gp_idle *idle, struct gp_reader *reader)
{
    idle->reading = gp_allocate(sizeof *idle->reading);
    idle->reading->reader = reader;
}

void gp_idle_take_call(struct gp_idle *idle, const struct gp_call_row *row)
{
    struct gp_histories *all = &idle->reading->histories;
    struct gp_history *history = GP_AT(all->threads, row->span.thread->index);
    const struct gp_costs *costs = &gp_costs[row->api < GP_API_COUNT ? row->api : GP_API_NONE];
    history->start_ns = GP_MAX(history->start_ns, costs->process_ns);
    if (row->launches && !row->is_inner) {
        history->added_ns += gp_launch_cost(costs, row->span.begin_ns - history->call_ns);
        history->call_ns = row->span.begin_ns;
    } else {
        history->added_ns += costs->call_ns;
    }
    if (!row->is_inner)
        gp_note_call(all, history, row);
}

void gp_idle_take_range(struct gp_idle *idle, const struct gp_range_row *row)
{
    struct gp_histories *all = &idle->reading->histories;
    GP_AT(all->threads, row->span.thread->index)->added_ns += GP_RANGE_COST_NS;
    gp_note_range(all, row);
}

/* ---- The cause ---- */

static struct process *state_of(struct gp_idle_reading *reading, const struct gp_process *process)
{
    struct process *state = GP_AT(reading->processes, process->index);
    if (!state->is_seen) {
        struct gp_process endless = *process; /* its end is not known yet */
        endless.end_ns = UINT64_MAX;
        *state = (struct process){true, .windows = gp_find_windows(reading->reader, &endless)};
    }
    return state;
}

static bool was_paused(struct process *process, uint64_t begin_ns, uint64_t end_ns)
{
    const struct gp_windows *windows = &process->windows;
    if (!windows->paused_ns)
        return false;
    const struct gp_stretch *recorded = windows->recorded.items;
    begin_ns = GP_MAX(begin_ns, windows->known.begin_ns);
    while (process->window && recorded[process->window - 1].end_ns > begin_ns)
        process->window--;
    while (process->window < windows->recorded.count &&
           recorded[process->window].end_ns <= begin_ns)
        process->window++;
    return process->window == windows->recorded.count ||
           recorded[process->window].begin_ns > begin_ns ||
           recorded[process->window].end_ns < end_ns;
}

/* For work that was slow to begin once it was launched. */
static enum gp_idle_cause cause_of_delay(struct gap *gap, const struct gp_work_row *next)
{
    if (gap->end_ns - gap->begin_ns <= BRIEF_NS)
        return GP_IDLE_LATENCY;
    gap->name = next->short_name;
    bool is_loaded = gap->is_warm_up && next->what->work_class == GP_WORK_KERNEL;
    return is_loaded ? GP_IDLE_BUILD : GP_IDLE_HELD;
}

static enum gp_idle_cause cause_on_host(struct gp_idle_reading *reading, struct gp_history *history,
                                        const struct device *device, struct gap *gap,
                                        const struct gp_work_row *next)
{
    const struct gp_launch *launch = &next->launch;
    if (launch->ordinal || launch->begin_ns + AHEAD_NS < gap->begin_ns)
        return cause_of_delay(gap, next);
    struct gp_stretch before = {gap->begin_ns, GP_MIN(launch->begin_ns, gap->end_ns)};
    uint64_t before_ns = before.end_ns - GP_MIN(before.begin_ns, before.end_ns);
    uint64_t after_ns = gap->end_ns - gap->begin_ns - before_ns;
    if (after_ns > GP_MAX(before_ns, BRIEF_NS))
        return cause_of_delay(gap, next);

    struct gp_time_in_calls calls[GP_DEED_COPY] = {0};
    gap->is_synced = gp_find_calls(history, before, device->copy_ns, calls);
    uint64_t waiting_ns = calls[GP_DEED_WAIT].ns, building_ns = calls[GP_DEED_BUILD].ns,
             allocating_ns = calls[GP_DEED_ALLOCATION].ns;
    gap->host_ns = before_ns - GP_MIN(before_ns, waiting_ns + building_ns + allocating_ns);
    if (GP_MAX(building_ns, allocating_ns) > GP_MAX(gap->host_ns, waiting_ns)) {
        gap->name = calls[building_ns > allocating_ns ? GP_DEED_BUILD : GP_DEED_ALLOCATION].name;
        return building_ns > allocating_ns ? GP_IDLE_BUILD : GP_IDLE_ALLOCATION;
    }
    if (gap->is_synced && gap->host_ns <= GP_MAX(waiting_ns, BRIEF_NS)) {
        gap->name = calls[GP_DEED_WAIT].name;
        return GP_IDLE_SYNC;
    }
    uint64_t previous_ns = GP_MAX(history->launch_ns, device->launch_ns);
    uint64_t pace_ns = launch->begin_ns - GP_MIN(previous_ns, launch->begin_ns);
    /* A long gap is for want of launches only if the thread spent it feeding other devices. */
    if (pace_ns <= BRIEF_NS &&
        (before_ns <= BRIEF_NS || history->launching_since_ns <= gap->begin_ns + before_ns / 2)) {
        gap->host_ns = pace_ns;
        gap->name = launch->range;
        return GP_IDLE_LAUNCH;
    }
    if (!before_ns)
        return cause_of_delay(gap, next);
    gap->name = gp_find_range(reading->reader, history, launch->thread, before);
    return GP_IDLE_HOST;
}

/* ---- Sums ---- */

static void add_to(struct gp_gaps *gaps, uint64_t ns, bool is_warm_up)
{
    gaps->count++;
    gaps->total_ns += ns;
    if (is_warm_up) {
        gaps->warm_up_count++;
        gaps->warm_up_ns += ns;
    }
}

static void extend_stretch(struct gp_idle *idle, struct device *device, enum gp_idle_cause cause,
                           const struct gap *gap, const struct gp_device *view)
{
    struct gp_idle_stretch *stretch = &device->stretch;
    if (cause != device->stretch_cause || !stretch->count) {
        gp_keep_worst(&idle->causes[device->stretch_cause], stretch);
        *stretch = (struct gp_idle_stretch){view, .begin_ns = gap->begin_ns};
        device->stretch_cause = cause;
    }
    stretch->end_ns = gap->end_ns;
    stretch->count++;
    stretch->idle_ns += gap->end_ns - gap->begin_ns;
}

static void add_gap(struct gp_idle *idle, enum gp_idle_cause cause, const struct gap *gap,
                    const struct gp_work_row *next)
{
    const struct gp_device *view = next->stream->device;
    struct gp_idle_sum *sum = &idle->causes[cause];
    uint64_t ns = gap->end_ns - gap->begin_ns;
    struct gp_idle_device *device = &idle->devices.items[view->physical];
    device->counts[cause]++;
    device->ns[cause] += ns;
    add_to(&sum->gaps, ns, gap->is_warm_up);
    if (gap->name.text)
        add_to(gp_gaps_of_name(sum, gap->name), ns, gap->is_warm_up);
    if (cause == GP_IDLE_LAUNCH && view->api < GP_API_COUNT)
        idle->overhead.launch_bound_ns +=
            GP_MIN(ns, gp_launch_cost(&gp_costs[view->api], gap->host_ns));
    if (gap->is_warm_up)
        return;
    device->recurring_counts[cause]++;
    device->recurring_ns[cause] += ns;
    device->before_tiny_ns[cause] += gp_is_tiny_copy(next->what) ? ns : 0;
    if (cause == GP_IDLE_HOST)
        device->host_ns_by_bits[63 - __builtin_clzll(ns)] += ns;
    sum->work_ns += next->end_ns - next->begin_ns;
    sum->host_ns += gap->host_ns;
    sum->synced_ns += gap->is_synced ? ns : 0;
    if (cause != GP_IDLE_LATENCY)
        extend_stretch(idle, &idle->reading->devices.items[view->physical], cause, gap, view);
}

/* ---- Work ---- */

static bool is_first_run(struct process *process, uint32_t name)
{
    uint8_t *bits = GP_AT(process->has_run, name / 8), bit = (uint8_t)(1U << name % 8);
    bool is_first = !(*bits & bit);
    *bits |= bit;
    return is_first;
}

static bool may_block(const struct gp_work *what)
{
    return what->work_class == GP_WORK_COMMAND ||
           (what->work_class == GP_WORK_COPY && what->copy_kind != GP_COPY_FILL &&
            what->copy_kind != GP_COPY_DEVICE_TO_DEVICE);
}

static void take_in_turn(struct gp_idle *idle, const struct gp_work_row *row)
{
    struct gp_idle_reading *reading = idle->reading;
    const struct gp_device *view = row->stream->device;
    const struct gp_launch *launch = &row->launch;
    struct gp_idle_device *sums = &idle->devices.items[view->physical];
    struct device *device = &reading->devices.items[view->physical];
    struct process *process = state_of(reading, view->process);
    struct gp_history *history =
        launch->thread ? GP_AT(reading->histories.threads, launch->thread->index) : NULL;
    struct gap gap = {sums->end_ns, row->begin_ns,
                      .is_warm_up = is_first_run(process, row->name.id)};
    if (!sums->first) {
        sums->first = sums->last = view;
        sums->begin_ns = row->begin_ns;
        sums->lacks_start = sums->lacks_end || was_paused(process, 0, row->begin_ns);
        sums->lacks_end = false;
    } else if (gap.end_ns > gap.begin_ns) {
        const struct gp_process *last = sums->last->process;
        bool is_missing =
            sums->lacks_end || was_paused(process, gap.begin_ns, gap.end_ns) ||
            (last != view->process &&
             (last->kept_until_ns || view->process->kept_from_ns > gap.begin_ns ||
              was_paused(&reading->processes.items[last->index], gap.begin_ns, gap.end_ns)));
        enum gp_idle_cause cause = is_missing                               ? GP_IDLE_UNRECORDED
                                   : view->process->begin_ns > gap.begin_ns ? GP_IDLE_START
                                   : history ? cause_on_host(reading, history, device, &gap, row)
                                             : GP_IDLE_UNKNOWN;
        add_gap(idle, cause, &gap, row);
        sums->lacks_end = false;
    }
    if (row->end_ns >= sums->end_ns) {
        sums->end_ns = row->end_ns;
        sums->last = view;
        device->copy_ns = may_block(row->what) ? launch->begin_ns : 0;
    }
    reading->histories.now_ns = row->begin_ns;
    device->launch_ns = GP_MAX(device->launch_ns, launch->begin_ns);
    if (history && launch->begin_ns > history->launch_ns) {
        if (launch->begin_ns - history->launch_ns > BRIEF_NS)
            history->launching_since_ns = launch->begin_ns;
        history->launch_ns = launch->begin_ns;
    }
}

static void take_until(struct gp_idle *idle, struct gp_heap *early, uint64_t ns)
{
    while (early->count && (early->items[0].key <= ns || early->count >= EARLY_LIMIT)) {
        struct early_work *work = early->items[0].item;
        gp_heap_remove_least(early);
        take_in_turn(idle, &work->row);
        free(work);
    }
}

void gp_idle_take_work(struct gp_idle *idle, const struct gp_work_row *row)
{
    if (row->what->work_class >= GP_WORK_WAIT)
        return;
    uint32_t physical = row->stream->device->physical;
    struct gp_idle_device *sums = GP_AT(idle->devices, physical);
    struct gp_heap *early = &GP_AT(idle->reading->devices, physical)->early;
    if (!row->timed) {
        sums->lacks_end = true; /* until the next gap takes that over */
    } else if (!row->shifted_ns && !early->count) {
        take_in_turn(idle, row);
    } else {
        struct early_work *work = gp_resize(NULL, sizeof *work);
        *work = (struct early_work){*row, *row->what};
        work->row.what = &work->what;
        gp_heap_add(early, row->begin_ns, work);
        take_until(idle, early, row->begin_ns - row->shifted_ns);
    }
}

/* ---- After the last row ---- */

static void end_device(struct gp_idle *idle, struct gp_idle_device *sums, struct device *device)
{
    bool is_unfinished = sums->lacks_end;
    take_until(idle, &device->early, UINT64_MAX);
    free(device->early.items);
    gp_keep_worst(&idle->causes[device->stretch_cause], &device->stretch);
    if (!sums->first)
        return;
    const struct gp_process *last = sums->last->process;
    sums->lacks_start |= sums->first->process->kept_from_ns > 0;
    sums->lacks_end = is_unfinished || last->kept_until_ns ||
                      was_paused(state_of(idle->reading, last), sums->end_ns, last->end_ns);
}

static void find_costliest_process(struct gp_idle *idle, const struct gp_catalog *catalog)
{
    const struct gp_histories *all = &idle->reading->histories;
    struct gp_overhead *each = gp_allocate((catalog->process_count + 1) * sizeof *each);
    for (size_t i = 0; i < all->threads.count; i++) {
        struct gp_overhead *process = &each[catalog->threads[i]->process->index];
        process->added_ns += all->threads.items[i].added_ns;
        process->start_ns = GP_MAX(process->start_ns, all->threads.items[i].start_ns);
    }
    for (size_t i = 0; i < catalog->process_count; i++) {
        uint64_t start_ns = GP_MAX(each[i].start_ns, GP_PROCESS_COST_NS);
        gp_keep_costliest(&idle->overhead, each[i].added_ns + start_ns, start_ns);
    }
    free(each);
}

void gp_idle_end_host(struct gp_idle *idle)
{
    struct gp_idle_reading *reading = idle->reading;
    const struct gp_catalog *catalog = gp_reader_catalog(reading->reader);
    for (size_t i = 0; i < catalog->device_count; i++) /* those without work too */
        (void)GP_AT(idle->devices, catalog->devices[i]->physical);
    for (size_t i = 0; i < reading->devices.count; i++)
        end_device(idle, &idle->devices.items[i], &reading->devices.items[i]);
    find_costliest_process(idle, catalog);
    for (size_t i = 0; i < reading->processes.count; i++) {
        free(reading->processes.items[i].windows.recorded.items);
        free(reading->processes.items[i].has_run.items);
    }
    gp_free_histories(&reading->histories);
    free(reading->processes.items);
    free(reading->devices.items);
    free(reading);
    idle->reading = NULL;
}
