#include "export/tracks.h"

#include <stdlib.h>

#include "export/lanes.h"
#include "support/memory.h"
#include "support/table.h"

#define FIRST_MADE_UP_NUMBER 10000000 /* above any pid of Linux */

/* Lanes under one name, which is NULL until they are needed. */
struct row {
    char *name;
    struct gp_track process;
    struct gp_track_owner owner;
    struct gp_lanes lanes;
    GP_ARRAY(struct gp_track) tracks;
};

struct process {
    struct gp_track track;
    bool has_main_thread;
    struct row losses;
    struct row windows;
};

struct thread {
    const struct gp_thread *thread;
    struct gp_track track;
    char *described_name;
    struct row overlaps;
};

struct stream {
    struct row timed;
    struct row untimed;
};

struct gp_tracks {
    const struct gp_timeline_writer *writer;
    uint32_t last_id;
    uint32_t last_made_up;
    struct gp_table taken_numbers;
    GP_ARRAY(struct process) processes; /* these four by the reader's index */
    GP_ARRAY(struct thread) threads;
    GP_ARRAY(struct stream) streams;
    GP_ARRAY(struct row) holes; /* of devices' counters */
    struct row remarks;
    struct row notes;
    struct gp_table by_tid; /* the latest of each process and tid, as a track's id and tid */
};

static uint32_t made_up_number(struct gp_tracks *tracks)
{
    return ++tracks->last_made_up;
}

/* A pid or tid recurs after an exec, on another host, and when the kernel runs out of them. */
static uint32_t unique_number(struct gp_tracks *tracks, uint32_t real)
{
    if (!real || real >= FIRST_MADE_UP_NUMBER || gp_table_get(&tracks->taken_numbers, real))
        return made_up_number(tracks);
    gp_table_put(&tracks->taken_numbers, real, 1);
    return real;
}

static void describe(const struct gp_tracks *tracks, struct gp_track_description description)
{
    tracks->writer->track(tracks->writer->context, &description);
}

/* ---- Processes and threads ---- */

static struct gp_track new_process(struct gp_tracks *tracks, uint32_t pid, const char *name)
{
    struct gp_track track = {++tracks->last_id, pid, pid};
    describe(tracks, (struct gp_track_description){track, GP_TRACK_PROCESS, .name = name});
    return track;
}

static struct process *process_of(struct gp_tracks *tracks, const struct gp_process *process)
{
    struct process *known = GP_AT(tracks->processes, process->index);
    if (known->track.id)
        return known;
    uint32_t pid = unique_number(tracks, process->pid);
    struct gp_bytes name = {0};
    if (process->rank >= 0)
        gp_bytes_print(&name, "rank %d: ", process->rank);
    gp_bytes_print(&name, "%s (", process->command);
    if (pid != process->pid)
        gp_bytes_print(&name, "pid %u ", process->pid);
    gp_bytes_print(&name, "on %s)", process->host);
    known->track = new_process(tracks, pid, (const char *)name.items);
    free(name.items);
    return known;
}

static void describe_thread(struct gp_tracks *tracks, struct thread *known)
{
    const struct gp_thread *thread = known->thread;
    free(known->described_name);
    known->described_name = gp_format("%s", thread->name);
    const char *given = *thread->name ? thread->name : "thread";
    char *name = known->track.tid == thread->tid ? gp_format("%s", given)
                                                 : gp_format("%s (tid %u)", given, thread->tid);
    uint32_t process_id = process_of(tracks, thread->process)->track.id;
    describe(tracks,
             (struct gp_track_description){known->track, GP_TRACK_THREAD, process_id, .name = name,
                                           .owner = {thread->process, thread}});
    free(name);
}

static uint64_t thread_key(const struct gp_process *process, uint32_t tid)
{
    return (uint64_t)process->index << 32 | tid;
}

static void start_thread(struct gp_tracks *tracks, struct thread *known,
                         const struct gp_thread *thread)
{
    struct process *process = process_of(tracks, thread->process);
    bool is_main = thread->tid == thread->process->pid && !process->has_main_thread;
    process->has_main_thread |= is_main;
    uint32_t tid = is_main ? process->track.pid : unique_number(tracks, thread->tid);
    known->thread = thread;
    known->track = (struct gp_track){++tracks->last_id, process->track.pid, tid};
    gp_table_put(&tracks->by_tid, thread_key(thread->process, thread->tid),
                 (uint64_t)known->track.id << 32 | tid);
    describe_thread(tracks, known);
}

struct gp_track gp_thread_track(struct gp_tracks *tracks, const struct gp_thread *thread)
{
    struct thread *known = GP_AT(tracks->threads, thread->index);
    if (!known->thread)
        start_thread(tracks, known, thread);
    return known->track;
}

struct gp_track gp_sampled_track(struct gp_tracks *tracks, const struct gp_host_sample_row *row)
{
    uint64_t found = gp_table_get(&tracks->by_tid, thread_key(row->process, row->tid));
    if (found)
        return (struct gp_track){(uint32_t)(found >> 32),
                                 process_of(tracks, row->process)->track.pid, (uint32_t)found};
    struct thread silent = {0};
    start_thread(tracks, &silent,
                 &(struct gp_thread){.process = row->process, row->tid, row->thread_name.text});
    free(silent.described_name);
    return silent.track;
}

struct gp_track gp_counter_track(struct gp_tracks *tracks, const struct gp_device *device,
                                 const char *name, const char *unit)
{
    struct gp_track process = process_of(tracks, device->process)->track;
    struct gp_track track = {++tracks->last_id, process.pid, process.tid};
    describe(tracks, (struct gp_track_description){track, GP_TRACK_COUNTER, process.id,
                                                   .name = name, .unit = unit});
    return track;
}

/* ---- Lanes ---- */

static struct gp_track take_lane(struct gp_tracks *tracks, struct row *row,
                                 const struct gp_slice *slice)
{
    size_t lane = gp_lanes_take(&row->lanes, slice->begin_ns, slice->end_ns);
    struct gp_track *track = GP_AT(row->tracks, lane);
    if (!track->id) {
        *track = (struct gp_track){++tracks->last_id, row->process.pid, made_up_number(tracks)};
        describe(tracks, (struct gp_track_description){*track, GP_TRACK_LANE, row->process.id, lane,
                                                       row->name, .owner = row->owner});
    }
    return *track;
}

static void free_row(struct row *row)
{
    free(row->name);
    gp_lanes_free(&row->lanes);
    free(row->tracks.items);
}

struct gp_track gp_overlap_lane(struct gp_tracks *tracks, const struct gp_thread *thread,
                                const struct gp_slice *slice)
{
    struct row *row = &GP_AT(tracks->threads, thread->index)->overlaps;
    if (!row->name) {
        row->name = gp_format("thread %u, not nested", thread->tid);
        row->process = process_of(tracks, thread->process)->track;
        row->owner = (struct gp_track_owner){thread->process, .thread = thread};
    }
    return take_lane(tracks, row, slice);
}

static void start_stream_row(struct gp_tracks *tracks, struct row *row,
                             const struct gp_stream *stream, const char *qualifier)
{
    const struct gp_device *device = stream->device;
    struct gp_bytes name = {0};
    gp_bytes_print(&name, "%s:%u ", gp_api_name(device->api), device->number);
    bool has_queues = device->api == GP_API_OPENCL || device->api == GP_API_HSA;
    if (device->api == GP_API_HSA && !stream->number)
        gp_bytes_print(&name, "async copies%s", qualifier);
    else
        gp_bytes_print(&name, "%s %u%s", has_queues ? "queue" : "stream", stream->number,
                       qualifier);
    if (*device->name)
        gp_bytes_print(&name, " (%s)", device->name);
    row->name = (char *)name.items;
    row->process = process_of(tracks, device->process)->track;
    row->owner = (struct gp_track_owner){device->process, .stream = stream};
}

struct gp_track gp_stream_lane(struct gp_tracks *tracks, const struct gp_stream *stream,
                               const struct gp_slice *slice)
{
    struct row *row = &GP_AT(tracks->streams, stream->index)->timed;
    if (!row->name)
        start_stream_row(tracks, row, stream, "");
    return take_lane(tracks, row, slice);
}

struct gp_track gp_untimed_lane(struct gp_tracks *tracks, const struct gp_stream *stream,
                                const struct gp_slice *slice)
{
    struct row *row = &GP_AT(tracks->streams, stream->index)->untimed;
    if (!row->name)
        start_stream_row(tracks, row, stream, ", not timed");
    return take_lane(tracks, row, slice);
}

struct gp_track gp_hole_lane(struct gp_tracks *tracks, const struct gp_device *device,
                             const struct gp_slice *slice)
{
    struct row *row = GP_AT(tracks->holes, device->index);
    if (!row->name) {
        row->name =
            gp_format("%s:%u counters, not measured", gp_api_name(device->api), device->number);
        row->process = process_of(tracks, device->process)->track;
        row->owner.process = device->process;
    }
    return take_lane(tracks, row, slice);
}

static struct gp_track process_lane(struct gp_tracks *tracks, struct row *row, const char *name,
                                    const struct gp_process *process, const struct gp_slice *slice)
{
    if (!row->name) {
        row->name = gp_format("%s", name);
        row->process = process_of(tracks, process)->track;
        row->owner.process = process;
    }
    return take_lane(tracks, row, slice);
}

struct gp_track gp_loss_lane(struct gp_tracks *tracks, const struct gp_process *process,
                             const struct gp_slice *slice)
{
    return process_lane(tracks, &process_of(tracks, process)->losses, "lost events", process,
                        slice);
}

struct gp_track gp_window_lane(struct gp_tracks *tracks, const struct gp_process *process,
                               const struct gp_slice *slice)
{
    return process_lane(tracks, &process_of(tracks, process)->windows, "recording windows", process,
                        slice);
}

struct gp_track gp_remark_lane(struct gp_tracks *tracks, const struct gp_slice *slice)
{
    bool spoils = slice->category == GP_CATEGORY_problem;
    struct row *row = spoils ? &tracks->remarks : &tracks->notes;
    if (!row->name) {
        row->name = gp_format("%s", spoils ? "why" : "notes");
        row->process =
            new_process(tracks, made_up_number(tracks), spoils ? GP_NOT_WHOLE : GP_ABOUT);
    }
    return take_lane(tracks, row, slice);
}

/* ---- Opening and closing ---- */

struct gp_tracks *gp_tracks_open(const struct gp_timeline_writer *writer)
{
    struct gp_tracks *tracks = gp_allocate(sizeof *tracks);
    tracks->writer = writer;
    tracks->last_made_up = FIRST_MADE_UP_NUMBER - 1;
    return tracks;
}

void gp_tracks_close(struct gp_tracks *tracks)
{
    for (size_t i = 0; i < tracks->threads.count; i++) {
        struct thread *known = &tracks->threads.items[i];
        if (known->thread && strcmp(known->described_name, known->thread->name) != 0)
            describe_thread(tracks, known);
        free(known->described_name);
        free_row(&known->overlaps);
    }
    for (size_t i = 0; i < tracks->streams.count; i++) {
        free_row(&tracks->streams.items[i].timed);
        free_row(&tracks->streams.items[i].untimed);
    }
    for (size_t i = 0; i < tracks->processes.count; i++) {
        free_row(&tracks->processes.items[i].losses);
        free_row(&tracks->processes.items[i].windows);
    }
    for (size_t i = 0; i < tracks->holes.count; i++)
        free_row(&tracks->holes.items[i]);
    free_row(&tracks->remarks);
    free_row(&tracks->notes);
    free(tracks->holes.items);
    free(tracks->threads.items);
    free(tracks->streams.items);
    free(tracks->processes.items);
    gp_table_free(&tracks->taken_numbers);
    gp_table_free(&tracks->by_tid);
    free(tracks);
}
