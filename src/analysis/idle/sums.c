/* Adds the hosts' idle time together, and the time before and after each device's work. */
#include "analysis/idle/sums.h"

#include <stdlib.h>

#include "analysis/summary.h"

#define DEVICE(X) X(device, first) X(device, last)

void gp_idle_save(const struct gp_idle *idle, struct gp_parcel *parcel)
{
    GP_SAVE_EACH (parcel, idle->devices, i)
        GP_SAVE_WITH(parcel, idle->devices.items[i], DEVICE);
    for (unsigned cause = 0; cause < GP_IDLE_CAUSE_COUNT; cause++) {
        const struct gp_idle_sum *sum = &idle->causes[cause];
        GP_SAVE(parcel, *sum);
        gp_save_device(parcel, sum->worst.device);
        GP_SAVE_EACH (parcel, sum->names, i) {
            gp_save_text(parcel, sum->names.items[i].name);
            GP_SAVE(parcel, sum->names.items[i].gaps);
        }
    }
    GP_SAVE(parcel, idle->overhead);
}

void gp_idle_merge(struct gp_idle *idle, struct gp_parcel *parcel)
{
    GP_LOAD_EACH (parcel)
        GP_LOAD_WITH(parcel, *GP_APPEND(idle->devices), DEVICE);
    for (unsigned cause = 0; cause < GP_IDLE_CAUSE_COUNT; cause++) {
        struct gp_idle_sum *sum = &idle->causes[cause], saved;
        GP_LOAD(parcel, saved);
        saved.worst.device = gp_load_device(parcel);
        gp_add_gaps(&sum->gaps, &saved.gaps);
        sum->work_ns += saved.work_ns;
        sum->host_ns += saved.host_ns;
        sum->synced_ns += saved.synced_ns;
        gp_keep_worst(sum, &saved.worst);
        GP_LOAD_EACH (parcel) {
            struct gp_name name = gp_load_known_name(parcel);
            GP_LOAD(parcel, saved.gaps);
            gp_add_gaps(gp_gaps_of_name(sum, name), &saved.gaps);
        }
    }
    struct gp_overhead overhead;
    GP_LOAD(parcel, overhead);
    gp_keep_costliest(&idle->overhead, overhead.added_ns, overhead.start_ns);
    idle->overhead.launch_bound_ns += overhead.launch_bound_ns;
}

/* ---- The whole ---- */

static uint64_t since_start(const struct gp_summary *summary, const struct gp_device *view,
                            uint64_t ns)
{
    ns = gp_aligned(view->process, ns);
    return GP_MIN(ns - GP_MIN(ns, summary->catalog->begin_ns), summary->wall_ns);
}

static void add_edge(struct gp_idle *idle, struct gp_idle_device *device, enum gp_idle_cause cause,
                     uint64_t ns)
{
    device->counts[cause] += ns > 0;
    device->ns[cause] += ns;
    gp_add_gaps(&idle->causes[cause].gaps, &(struct gp_gaps){ns > 0, ns, 0, 0});
}

static void add_edges(struct gp_summary *summary, struct gp_idle_device *device)
{
    struct gp_idle *idle = &summary->idle;
    if (!device->first) {
        unsigned cause = device->lacks_end ? GP_IDLE_UNRECORDED : GP_IDLE_UNKNOWN;
        device->counts[cause] = 1;
        device->ns[cause] = summary->wall_ns;
        return;
    }
    idle->working_devices++;
    add_edge(idle, device, device->lacks_start ? GP_IDLE_UNRECORDED : GP_IDLE_START,
             since_start(summary, device->first, device->begin_ns));
    add_edge(idle, device, device->lacks_end ? GP_IDLE_UNRECORDED : GP_IDLE_END,
             summary->wall_ns - since_start(summary, device->last, device->end_ns));
}

static void forget_sums(struct gp_idle *idle)
{
    for (unsigned cause = 0; cause < GP_IDLE_CAUSE_COUNT; cause++) {
        free(idle->causes[cause].names.items);
        free(idle->causes[cause].places.items);
        idle->causes[cause] = (struct gp_idle_sum){0};
    }
    idle->overhead.launch_bound_ns = 0;
}

static void forget_causes(struct gp_idle *idle, struct gp_idle_device *device)
{
    struct gp_gaps all = {0};
    for (unsigned cause = 0; cause < GP_IDLE_CAUSE_COUNT; cause++)
        gp_add_gaps(&all, &(struct gp_gaps){device->counts[cause], device->ns[cause], 0, 0});
    *device = (struct gp_idle_device){.first = device->first, .last = device->last};
    device->counts[GP_IDLE_UNKNOWN] = all.count;
    device->ns[GP_IDLE_UNKNOWN] = all.total_ns;
    if (device->first)
        gp_add_gaps(&idle->causes[GP_IDLE_UNKNOWN].gaps, &all);
}

/* Whole ranks and devices may go: the others' gaps are still real. */
static bool hides_causes(const struct gp_selection *selection)
{
    return selection &&
           (selection->kernels.count || selection->excluded_kernels.count ||
            selection->dispatches.count || selection->calls.count || selection->ranges);
}

static const char *why_no_overhead(const struct gp_summary *summary, bool is_filtered)
{
    for (size_t i = 0; i < summary->catalog->process_count; i++)
        if (*summary->catalog->processes[i]->origin)
            return "another tool made the recording";
    if (summary->counters.values || summary->readings.subjects.count)
        return "counters were read";
    if (gp_is_sampled(summary))
        return "samples or stacks were taken";
    return is_filtered ? "filters leave events out" : NULL;
}

static int by_recurring_time(const void *left, const void *right)
{
    const struct gp_idle_name *a = left, *b = right;
    return GP_COMPARE(gp_recurring_ns(&b->gaps), gp_recurring_ns(&a->gaps))
               ?: GP_COMPARE(b->gaps.total_ns, a->gaps.total_ns) ?: strcmp(a->name, b->name);
}

void gp_idle_finish(struct gp_summary *summary, const struct gp_selection *selection)
{
    struct gp_idle *idle = &summary->idle;
    idle->overhead.why_not = why_no_overhead(summary, hides_causes(selection));
    if (!summary->wall_ns)
        idle->devices.count = 0;
    for (size_t i = 0; i < idle->devices.count; i++)
        add_edges(summary, &idle->devices.items[i]);
    idle->why_unknown = !summary->wall_ns              ? "the wall time is not known"
                        : !gp_knows_idle_time(summary) ? "counted kernels run one at a time"
                        : hides_causes(selection)      ? "filters leave events out"
                                                       : NULL;
    if (idle->why_unknown) {
        forget_sums(idle);
        for (size_t i = 0; i < idle->devices.count; i++)
            forget_causes(idle, &idle->devices.items[i]);
    }
    for (unsigned cause = 0; cause < GP_IDLE_CAUSE_COUNT; cause++) {
        struct gp_idle_sum *sum = &idle->causes[cause];
        if (sum->names.count)
            qsort(sum->names.items, sum->names.count, sizeof *sum->names.items, by_recurring_time);
        if (sum->worst.device) {
            sum->worst.begin_ns = since_start(summary, sum->worst.device, sum->worst.begin_ns);
            sum->worst.end_ns = since_start(summary, sum->worst.device, sum->worst.end_ns);
        }
    }
}

void gp_idle_free(struct gp_idle *idle)
{
    forget_sums(idle);
    free(idle->devices.items);
}
