#include <stdlib.h>

#include "analysis/html/overview_state.h"
#include "reader/windows.h"

#define BINS_OF_ALL_HOSTS (1 << 21) /* since merging takes time for each */
#define LEAST_HOST_BINS 512
#define NAME_BINS (3 << 20) /* of all kernels, and of all ranges */
#define NAMES_SAVED 24
#define OWNER_PATHS 200000

struct processes {
    const struct gp_process **items;
    size_t count;
    size_t capacity;
};

/* A device; a rank; or, without tracks, the processes of a host that have no rank. */
struct gp_worker {
    struct gp_busy busy; /* first, for watch_busy */
    uint64_t origin_ns;
    struct gp_track *all, *recorded;
    struct gp_track *of_class; /* NULL for a rank */
    struct processes processes;
    struct processes callers, markers; /* those with calls, and with ranges */
};

struct gp_participant {
    struct gp_worker *rank;
    bool has_calls, has_ranges;
};

struct gp_overview *gp_overview_new(size_t host_count)
{
    struct gp_overview *overview = gp_allocate(sizeof *overview);
    size_t bins = BINS_OF_ALL_HOSTS / GP_MAX(host_count, 1);
    overview->host_bins = (uint32_t)GP_MIN(GP_MAX(bins, LEAST_HOST_BINS), GP_TIMELINE_BINS);
    overview->owners.is_bounded = true;
    return overview;
}

static void start_tracks(struct gp_overview *overview, uint64_t origin_ns, uint64_t span_ns)
{
    uint32_t bins = overview->host_bins;
    overview->origin_ns = origin_ns;
    overview->span_ns = span_ns;
    overview->fine = (struct gp_track){bins, .shift = gp_track_shift(span_ns, bins)};
    overview->coarse =
        (struct gp_track){GP_HEAT_BINS, .shift = gp_track_shift(span_ns, GP_HEAT_BINS)};
    for (size_t i = 0; i < GP_COUNT_OF(overview->tracks); i++)
        overview->tracks[i] = overview->fine;
}

static struct gp_rank_tracks *add_rank(struct gp_overview *overview, int32_t rank)
{
    struct gp_rank_tracks *tracks = *GP_APPEND(overview->ranks) = gp_allocate(sizeof *tracks);
    *tracks = (struct gp_rank_tracks){rank, overview->coarse, overview->coarse};
    return tracks;
}

/* ---- Names ---- */

static int by_total(const void *left, const void *right)
{
    const struct gp_name_track *a = *(void *const *)left, *b = *(void *const *)right;
    return a->track.total_ns != b->track.total_ns ? GP_COMPARE(b->track.total_ns, a->track.total_ns)
                                                  : GP_COMPARE(a, b);
}

static void keep_longest(struct gp_name_tracks *names, size_t most_names, uint64_t most_bins)
{
    struct gp_name_track **order = gp_allocate((names->of.count + 1) * sizeof(void *));
    size_t count = 0;
    for (size_t id = 0; id < names->of.count; id++)
        if (names->of.items[id].track.count)
            order[count++] = &names->of.items[id];
    qsort(order, count, sizeof(void *), by_total);
    for (; count && (count > most_names || names->bins > most_bins); count--) {
        struct gp_name_track *named = order[count - 1];
        names->bins -= named->track.count;
        free(named->track.ns);
        named->track = (struct gp_track){0};
        named->is_dropped = true;
    }
    free(order);
}

static inline struct gp_name_track *track_of(const struct gp_overview *overview,
                                             struct gp_name_tracks *names, struct gp_name name)
{
    if (names->bins > NAME_BINS)
        keep_longest(names, SIZE_MAX, NAME_BINS / 2);
    struct gp_name_track *named = GP_AT(names->of, name.id);
    if (!named->name)
        *named = (struct gp_name_track){overview->fine, name.id ? name.text : "", !name.id,
                                        gp_is_collective_kernel(name.text)};
    return named;
}

static inline const struct gp_name_track *add_to_name(const struct gp_overview *overview,
                                                      struct gp_name_tracks *names,
                                                      struct gp_name name, uint64_t begin_ns,
                                                      uint64_t end_ns)
{
    struct gp_name_track *named = track_of(overview, names, name);
    uint64_t before = named->track.count;
    if (!named->is_dropped)
        gp_track_add(&named->track, (int64_t)(begin_ns - overview->origin_ns), end_ns - begin_ns);
    names->bins += named->track.count - before;
    return named;
}

/* ---- Devices and ranks ---- */

static inline void add_uncovered(struct gp_track *track, uint64_t origin_ns, uint64_t covered_until,
                                 uint64_t begin_ns, uint64_t end_ns)
{
    begin_ns = GP_MAX(begin_ns, covered_until);
    if (end_ns > begin_ns)
        gp_track_add(track, (int64_t)(begin_ns - origin_ns), end_ns - begin_ns);
}

static void watch_busy(struct gp_busy *busy, struct gp_busy_interval next)
{
    const struct gp_worker *worker = (const struct gp_worker *)busy;
    add_uncovered(worker->all, worker->origin_ns, busy->all.end_ns, next.begin_ns, next.end_ns);
    if (worker->of_class)
        add_uncovered(&worker->of_class[next.work_class], worker->origin_ns,
                      busy->of_class[next.work_class].end_ns, next.begin_ns, next.end_ns);
}

static struct gp_worker *new_worker(const struct gp_overview *overview, struct gp_track *all,
                                    struct gp_track *recorded, struct gp_track *of_class)
{
    struct gp_worker *worker = gp_allocate(sizeof *worker);
    *worker = (struct gp_worker){
        .busy.watch = watch_busy, .origin_ns = overview->origin_ns, all, recorded, of_class};
    return worker;
}

static int by_begin(const void *left, const void *right)
{
    const struct gp_stretch *a = left, *b = right;
    return GP_COMPARE(a->begin_ns, b->begin_ns);
}

/* When any of them was recorded; or, since no pause stops ranges, alive. */
static void add_windows(const struct gp_overview *overview, struct gp_track *track,
                        struct processes *processes, bool with_pauses)
{
    GP_ARRAY(struct gp_stretch) all = {0};
    for (size_t i = 0; i < processes->count; i++) {
        const struct gp_process *process = processes->items[i];
        if (with_pauses) {
            *GP_APPEND(all) = (struct gp_stretch){process->begin_ns, process->end_ns};
            continue;
        }
        struct gp_windows windows = gp_find_windows(overview->reader, process);
        for (size_t j = 0; j < windows.recorded.count; j++)
            *GP_APPEND(all) = windows.recorded.items[j];
        free(windows.recorded.items);
    }
    free(processes->items);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, by_begin);
    for (uint64_t i = 0, until = 0; i < all.count; i++) {
        add_uncovered(track, overview->origin_ns, until, all.items[i].begin_ns,
                      all.items[i].end_ns);
        until = GP_MAX(until, all.items[i].end_ns);
    }
    free(all.items);
}

static void end_workers(struct gp_overview *overview, struct gp_worker **workers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct gp_worker *worker = workers[i];
        if (!worker)
            continue;
        gp_busy_finish(&worker->busy);
        worker->processes.count = worker->recorded ? worker->processes.count : 0;
        add_windows(overview, worker->recorded, &worker->processes, false);
        add_windows(overview, &overview->tracks[GP_TRACK_CALLERS], &worker->callers, false);
        add_windows(overview, &overview->tracks[GP_TRACK_MARKERS], &worker->markers, true);
        free(worker);
    }
    free(workers);
}

/* ---- A host ---- */

void gp_overview_begin(struct gp_overview *overview, struct gp_reader *reader)
{
    const struct gp_catalog *catalog = gp_reader_catalog(overview->reader = reader);
    uint64_t end_ns = catalog->begin_ns;
    for (size_t i = 0; i < catalog->process_count; i++)
        end_ns = GP_MAX(end_ns, catalog->processes[i]->end_ns);
    start_tracks(overview, catalog->begin_ns, end_ns - catalog->begin_ns);
    overview->processes = gp_allocate((catalog->process_count + 1) * sizeof *overview->processes);
    struct gp_table by_rank = {0};
    for (size_t i = 0; i < catalog->process_count; i++) {
        const struct gp_process *process = catalog->processes[i];
        struct gp_worker *worker = gp_table_get_pointer(&by_rank, (uint32_t)process->rank);
        if (!worker) {
            struct gp_rank_tracks *tracks =
                process->rank < 0 ? NULL : add_rank(overview, process->rank);
            worker = *GP_APPEND(overview->rank_workers) = new_worker(
                overview, tracks ? &tracks->busy : NULL, tracks ? &tracks->recorded : NULL, NULL);
            gp_table_put(&by_rank, (uint32_t)process->rank, (uintptr_t)worker);
        }
        *GP_APPEND(worker->processes) = process;
        overview->processes[process->index].rank = worker;
    }
    gp_table_free(&by_rank);
}

void gp_overview_take_call(struct gp_overview *overview, const struct gp_call_row *row)
{
    const struct gp_span *span = &row->span;
    if (row->is_inner)
        return;
    struct gp_participant *caller = &overview->processes[span->thread->process->index];
    if (!caller->has_calls)
        *GP_APPEND(caller->rank->callers) = span->thread->process;
    caller->has_calls = true;
    int64_t begin = (int64_t)(span->begin_ns - overview->origin_ns);
    gp_track_add(&overview->tracks[GP_TRACK_CALLS], begin, span->end_ns - span->begin_ns);
    if (row->function_flags & GP_FUNCTION_WAITS)
        gp_track_add(&overview->tracks[GP_TRACK_WAITING], begin, span->end_ns - span->begin_ns);
}

void gp_overview_take_range(struct gp_overview *overview, const struct gp_range_row *row)
{
    if (row->is_mark)
        return;
    struct gp_participant *marker = &overview->processes[row->span.thread->process->index];
    if (!marker->has_ranges)
        *GP_APPEND(marker->rank->markers) = row->span.thread->process;
    marker->has_ranges = true;
    add_to_name(overview, &overview->ranges, row->name, row->span.begin_ns, row->span.end_ns);
}

static void add_to_owner(struct gp_overview *overview, const struct gp_work_row *row)
{
    bool is_copy = row->what->work_class == GP_WORK_COPY;
    uint64_t name = is_copy ? row->what->copy_kind + 1U : row->name.id;
    uint64_t key = (name << 1 | is_copy) << 32 | row->launch.range_path;
    uint32_t path = (uint32_t)gp_table_get(&overview->owner_paths, key);
    if (!path) {
        path = gp_path_of_ranges(&overview->owners, overview->reader, row->launch.range_path);
        path = gp_path_of_work(&overview->owners, path, row);
        if (name && overview->owner_paths.count < OWNER_PATHS)
            gp_table_put(&overview->owner_paths, key, path);
    }
    overview->owners.nodes.items[path].weight += row->end_ns - row->begin_ns;
}

void gp_overview_take_work(struct gp_overview *overview, const struct gp_work_row *row)
{
    if (!row->timed || row->what->work_class >= GP_WORK_WAIT)
        return;
    const struct gp_device *device = row->stream->device;
    struct gp_worker **worker = GP_AT(overview->device_workers, device->physical);
    if (!*worker) {
        struct gp_track *tracks = &overview->tracks[gp_device_tracks(device->physical)];
        *worker = new_worker(overview, &tracks[GP_TRACK_BUSY], &tracks[GP_TRACK_RECORDED], tracks);
    }
    gp_busy_add(&(*worker)->busy, row);
    bool is_collective =
        row->what->work_class == GP_WORK_KERNEL &&
        add_to_name(overview, &overview->kernels, row->name, row->begin_ns, row->end_ns)
            ->is_collective;
    struct gp_worker *rank = overview->processes[device->process->index].rank;
    if (rank->all && !is_collective)
        gp_busy_add(&rank->busy, row);
    add_to_owner(overview, row);
}

void gp_overview_end_host(struct gp_overview *overview)
{
    const struct gp_catalog *catalog = gp_reader_catalog(overview->reader);
    for (size_t i = 0; i < catalog->device_count; i++) {
        struct gp_worker *worker = *GP_AT(overview->device_workers, catalog->devices[i]->physical);
        if (worker)
            *GP_APPEND(worker->processes) = catalog->devices[i]->process;
    }
    end_workers(overview, overview->device_workers.items, overview->device_workers.count);
    end_workers(overview, overview->rank_workers.items, overview->rank_workers.count);
    free(overview->processes);
    gp_table_free(&overview->owner_paths);
}

/* ---- From the hosts to the whole ---- */

static void save_names(struct gp_name_tracks *names, struct gp_parcel *parcel)
{
    keep_longest(names, NAMES_SAVED, UINT64_MAX);
    for (size_t id = 0; id < names->of.count; id++) {
        if (!names->of.items[id].track.count)
            continue;
        gp_save_number(parcel, true);
        gp_save_text(parcel, names->of.items[id].name);
        gp_track_save(&names->of.items[id].track, parcel);
    }
    gp_save_number(parcel, false);
}

void gp_overview_save(struct gp_overview *overview, struct gp_parcel *parcel)
{
    gp_save_number(parcel, overview->origin_ns);
    gp_save_number(parcel, overview->span_ns);
    for (size_t i = 0; i < GP_COUNT_OF(overview->tracks); i++)
        gp_track_save(&overview->tracks[i], parcel);
    save_names(&overview->kernels, parcel);
    save_names(&overview->ranges, parcel);
    GP_SAVE_EACH (parcel, overview->ranks, i) {
        gp_save_number(parcel, (uint64_t)overview->ranks.items[i]->rank);
        gp_track_save(&overview->ranks.items[i]->busy, parcel);
        gp_track_save(&overview->ranks.items[i]->recorded, parcel);
    }
    GP_SAVE_EACH (parcel, overview->owners.nodes, i) {
        GP_SAVE(parcel, overview->owners.nodes.items[i]);
        gp_save_text(parcel, i ? gp_path_name(&overview->owners, (uint32_t)i) : "");
    }
}

/* `into` may be NULL. */
static void merge_track(struct gp_track *into, struct gp_parcel *parcel, int64_t offset)
{
    struct gp_track saved = gp_track_load(parcel);
    if (into)
        gp_track_merge(into, &saved, offset);
    free(saved.ns);
}

static void merge_names(const struct gp_overview *overview, struct gp_name_tracks *names,
                        struct gp_parcel *parcel, int64_t offset)
{
    while (gp_load_number(parcel)) {
        struct gp_name_track *named = track_of(overview, names, gp_load_known_name(parcel));
        names->bins -= named->track.count;
        merge_track(named->is_dropped ? NULL : &named->track, parcel, offset);
        names->bins += named->track.count;
    }
}

static void merge_owners(struct gp_paths *owners, struct gp_parcel *parcel)
{
    uint64_t count = gp_load_number(parcel);
    uint32_t *paths = gp_allocate((count + 1) * sizeof *paths);
    for (uint64_t i = 0; i < count; i++) {
        struct gp_path saved;
        GP_LOAD(parcel, saved);
        const char *name = gp_next_text(parcel);
        paths[i] = i ? gp_path_child(owners, paths[saved.parent], name) : 0;
        GP_AT(owners->nodes, paths[i])->weight += saved.weight;
    }
    free(paths);
}

void gp_overview_merge(struct gp_overview *overview, struct gp_parcel *parcel)
{
    uint64_t origin_ns = gp_load_number(parcel) + (uint64_t)parcel->align_ns;
    uint64_t span_ns = gp_load_number(parcel);
    if (!overview->fine.most)
        start_tracks(overview, origin_ns, span_ns);
    int64_t offset = (int64_t)(origin_ns - overview->origin_ns);
    for (size_t i = 0; i < GP_HOST_TRACKS; i++)
        merge_track(&overview->tracks[i], parcel, offset);
    for (size_t device = 0; device <= GP_DEVICES_APART; device++)
        for (size_t i = 0; i < GP_DEVICE_TRACKS; i++)
            merge_track(&overview->tracks[gp_device_tracks(parcel->first_physical + device) + i],
                        parcel, offset);
    merge_names(overview, &overview->kernels, parcel, offset);
    merge_names(overview, &overview->ranges, parcel, offset);
    GP_LOAD_EACH (parcel) {
        struct gp_rank_tracks *tracks = add_rank(overview, (int32_t)gp_load_number(parcel));
        merge_track(&tracks->busy, parcel, offset);
        merge_track(&tracks->recorded, parcel, offset);
    }
    merge_owners(&overview->owners, parcel);
}

static void free_names(struct gp_name_tracks *names)
{
    for (size_t id = 0; id < names->of.count; id++)
        free(names->of.items[id].track.ns);
    free(names->of.items);
}

void gp_overview_free(struct gp_overview *overview)
{
    if (!overview)
        return;
    for (size_t i = 0; i < GP_COUNT_OF(overview->tracks); i++)
        free(overview->tracks[i].ns);
    free_names(&overview->kernels);
    free_names(&overview->ranges);
    for (size_t i = 0; i < overview->ranks.count; i++) {
        free(overview->ranks.items[i]->busy.ns);
        free(overview->ranks.items[i]->recorded.ns);
        free(overview->ranks.items[i]);
    }
    free(overview->ranks.items);
    gp_paths_free(&overview->owners);
    free(overview);
}
