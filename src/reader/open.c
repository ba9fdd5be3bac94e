/* Finds the runs and images of a recording. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>

#include "format/files.h"
#include "format/liveness.h"
#include "reader/alignment.h"
#include "reader/hosts.h"
#include "reader/kept.h"
#include "reader/sampling.h"
#include "support/message.h"

#define MAX_UNLISTED 1024
#define HEARTBEAT_LIMIT_NS (10 * (int64_t)GP_NS_PER_S)

#define TOO_NEW "%s has format version %u, and this gpuprof reads up to %d; use a newer one"

struct numbers {
    uint32_t *items;
    size_t count;
    size_t capacity;
};

static bool collector_is_active(const struct gp_run *run)
{
    enum gp_liveness liveness = gp_process_liveness(&run->setup.recorder);
    if (liveness != GP_OUT_OF_SIGHT || run->status.has_ended)
        return liveness == GP_ALIVE && !run->status.has_ended;
    uint64_t seen = run->status.seen.ns + (uint64_t)run->setup.realtime_offset_ns;
    return llabs((int64_t)(gp_read_clock(CLOCK_REALTIME) - seen)) < HEARTBEAT_LIMIT_NS;
}

static void load_run(struct gp_reader *reader, struct gp_run_state *run, const char *elsewhere)
{
    int file = gp_open_run_file(run->path, &run->file);
    run->is_sound = file >= 0;
    if (file < 0)
        return;
    *GP_APPEND(run->timescale.pairs) = run->file.setup.started;
    struct gp_clock_note note;
    uint64_t offset = sizeof run->file;
    for (; gp_read_at(file, &note, sizeof note, offset) == sizeof note; offset += sizeof note)
        if (note.checksum == GP_CHECKSUM(&note))
            *GP_APPEND(run->timescale.pairs) = note.clocks;
    reader->catalog.bytes += offset;
    close(file);

    struct gp_run live; /* the one that agents count in, if their spools are elsewhere */
    file = gp_open_run_file(elsewhere, &live);
    if (file >= 0) {
        memcpy(&run->file, &live, sizeof live);
        close(file);
    }
    if (run->file.status.checksum == GP_CHECKSUM(&run->file.status))
        *GP_APPEND(run->timescale.pairs) = run->file.status.seen;
    else
        run->file.status = (struct gp_run_status){0};
    run->is_active = collector_is_active(&run->file);
    if (run->file.setup.flags & GP_RUN_COUNTS && !(run->counting = gp_load_counting(run->path)))
        gp_remark(reader, "damage", true,
                  "%s/" GP_COUNTING_FILE " is damaged or missing: only the raw counters of the "
                  "first pass are shown",
                  run->path);
}

static void list_images(const char *folder, struct numbers *numbers)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *suffix;
        unsigned long number = strtoul(entry->d_name, &suffix, 10);
        if (suffix > entry->d_name &&
            (!strcmp(suffix, GP_STREAM_SUFFIX) || !strcmp(suffix, GP_SPOOL_SUFFIX)))
            *GP_APPEND(*numbers) = (uint32_t)number;
    }
    if (listing)
        closedir(listing);
}

static int by_number(const void *left, const void *right)
{
    return GP_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void index_run(struct gp_reader *reader, struct gp_run_state *run)
{
    char *elsewhere = gp_format("%s/" GP_SPOOL_LINK, run->path);
    load_run(reader, run, elsewhere);
    gp_open_bounds(reader, run);
    struct numbers numbers = {0};
    list_images(elsewhere, &numbers);
    list_images(run->path, &numbers);
    free(elsewhere);
    /* A listing can miss both files of an image while the collector swaps one for the other. */
    size_t unlisted = GP_MIN(run->file.numbers_taken, numbers.count + MAX_UNLISTED);
    for (uint32_t number = 1; number <= unlisted; number++)
        *GP_APPEND(numbers) = number;
    if (numbers.count)
        qsort(numbers.items, numbers.count, sizeof *numbers.items, by_number);
    size_t first = reader->images.count;
    for (size_t i = 0; i < numbers.count; i++) {
        if (i && numbers.items[i] == numbers.items[i - 1])
            continue;
        struct gp_image_state *image = gp_index_image(reader, run, numbers.items[i]);
        if (image)
            *GP_APPEND(reader->images) = image;
    }
    free(numbers.items);
    run->images_found = (uint32_t)(reader->images.count - first);
    gp_index_segments(reader, run, first);
    gp_timescale_settle(&run->timescale);
    gp_settle_processes(reader, run, first);
    gp_unrank_launchers(reader, first);
}

struct gp_run_state *gp_add_run(struct gp_reader *reader, const char *path,
                                const struct gp_run_setup *setup)
{
    struct gp_run_state *run = GP_NEW(reader, struct gp_run_state);
    run->path = gp_format("%s", path);
    run->file.setup = *setup;
    run->is_sound = setup->magic;
    reader->newest_version = GP_MAX(reader->newest_version, setup->version);
    gp_load_sampling(run);
    return *GP_APPEND(reader->runs) = run;
}

static bool has_images(const char *folder)
{
    char *elsewhere = gp_format("%s/" GP_SPOOL_LINK, folder);
    struct numbers numbers = {0};
    list_images(elsewhere, &numbers);
    list_images(folder, &numbers);
    free(elsewhere);
    free(numbers.items);
    return numbers.count;
}

static void add_run(struct gp_reader *reader, const char *name)
{
    char *path = gp_format("%s/%s", reader->path, name);
    struct gp_run run;
    int file = gp_open_run_file(path, &run);
    if (file >= 0)
        close(file);
    if (file >= 0 || has_images(path)) /* else it is not ours */
        gp_add_run(reader, path, &run.setup);
    free(path);
}

/* `folder` is "", or a path inside the reader's that ends in a slash. The folder of `rocprof -d`
 * holds a recording for each run and rank, two levels down; those are read as one. Returns how many
 * of them it found. */
static size_t add_runs(struct gp_reader *reader, const char *folder)
{
    char *path = gp_format("%s/%s", reader->path, folder);
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    size_t recordings = *folder && !gp_read_job(path, &(struct gp_job){0});
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        bool is_rocprofs = (!*folder && !fnmatch("rpl_data_*", name, 0)) ||
                           (!strstr(folder, "_results_") && !fnmatch("input*_results_*", name, 0));
        char *inner = gp_format("%s%s%s", folder, name, is_rocprofs ? "/" : "");
        if (is_rocprofs)
            recordings += add_runs(reader, inner);
        else if (strcmp(name, ".") && strcmp(name, ".."))
            add_run(reader, inner);
        free(inner);
        free(entries[i]);
    }
    free(entries);
    free(path);
    return recordings;
}

static uint64_t started_at(const struct gp_run_state *run)
{
    const struct gp_run_setup *setup = &run->file.setup;
    return run->is_sound ? setup->started.ns + (uint64_t)setup->realtime_offset_ns : UINT64_MAX;
}

static int by_start(const void *left, const void *right)
{
    const struct gp_run_state *a = *(struct gp_run_state *const *)left;
    const struct gp_run_state *b = *(struct gp_run_state *const *)right;
    return started_at(a) != started_at(b) ? GP_COMPARE(started_at(a), started_at(b))
                                          : strcmp(a->path, b->path);
}

static int by_host(const void *left, const void *right)
{
    const struct gp_image_state *a = *(struct gp_image_state *const *)left;
    const struct gp_image_state *b = *(struct gp_image_state *const *)right;
    return a->run->host != b->run->host ? GP_COMPARE(a->run->host, b->run->host)
                                        : GP_COMPARE(a->process.begin_ns, b->process.begin_ns);
}

/* The key under which the latest run of this one's host is, or will be. */
static uint64_t key_of_host(const struct gp_reader *reader, const struct gp_table *latest,
                            const struct gp_run_setup *setup)
{
    uint64_t key = gp_hash(0, setup->recorder.host, strnlen(setup->recorder.host, GP_HOST_SIZE));
    for (const struct gp_run_state *other; (other = gp_table_get_pointer(latest, key)); key++)
        if (gp_share_a_clock(&reader->runs.items[other->host]->file.setup, setup))
            break;
    return key;
}

/* A run that does not say where it was goes with the first. */
void gp_arrange_hosts(struct gp_reader *reader)
{
    struct gp_table latest = {0};
    for (size_t i = 0; i < reader->runs.count; i++) {
        struct gp_run_state *run = reader->runs.items[i];
        const struct gp_run_state *like = run->is_sound ? run : reader->runs.items[0];
        uint64_t key = key_of_host(reader, &latest, &like->file.setup);
        struct gp_run_state *before = gp_table_get_pointer(&latest, key);
        run->host = before ? before->host : (uint32_t)i;
        run->host_index = before ? before->host_index : (uint32_t)reader->first_runs.count;
        *(before ? &before->next_of_host : GP_APPEND(reader->first_runs)) = run;
        gp_table_put(&latest, key, (uintptr_t)run);
    }
    gp_table_free(&latest);
    reader->catalog.host_count = reader->first_runs.count;
    if (reader->runs.count) {
        const struct gp_run_setup *first = &reader->runs.items[0]->file.setup;
        reader->catalog.command = gp_keep_text(reader, first->command, sizeof first->command);
    }
}

void gp_index_runs(struct gp_reader *reader)
{
    for (size_t i = 0; i < reader->runs.count; i++)
        index_run(reader, reader->runs.items[i]);
    if (reader->newest_version > GP_FORMAT_VERSION)
        gp_fatal(TOO_NEW, reader->path, reader->newest_version, GP_FORMAT_VERSION);
    if (reader->images.count)
        qsort(reader->images.items, reader->images.count, sizeof *reader->images.items, by_host);
    for (size_t i = 0; i < reader->images.count; i++) {
        struct gp_image_state *image = reader->images.items[i];
        struct gp_process *process = &image->process;
        process->index = (uint32_t)i;
        process->host_index = image->run->host_index;
        process->rank_count = process->rank < 0 ? 0 : (uint32_t)image->image.identity.rank_count;
        *GP_APPEND(reader->processes) = process;
    }
    gp_publish_catalog(reader);
    gp_align_hosts(reader, NULL);
}

static void explain_refusal(const char *path, int error)
{
    struct stat status;
    if (stat(path, &status))
        gp_message("cannot open %s: %s", path, strerror(errno));
    else if (!S_ISDIR(status.st_mode))
        gp_message("%s is not a recording: gpuprof record makes a folder, and this is a file",
                   path);
    else if (error == ENOENT || error == EINVAL)
        gp_message("%s is not a recording: it has no sound \"" GP_JOB_FILE "\" file and no runs",
                   path);
    else
        gp_message("cannot read %s/" GP_JOB_FILE ": %s", path, strerror(error));
}

struct gp_reader *gp_new_reader(const char *path)
{
    struct gp_reader *reader = gp_allocate(sizeof *reader);
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    reader->path = gp_copy_text(path, size);
    reader->catalog.job = reader->catalog.command = "";
    gp_names_init(&reader->names);
    return reader;
}

static struct gp_reader *survey(const char *path, const char *run)
{
    struct gp_reader *reader = gp_new_reader(path);
    reader->is_one_run = run;
    struct gp_job job = {0};
    int error = gp_read_job(path, &job);
    size_t inner_recordings = 0;
    if (run)
        add_run(reader, run);
    else if (error || job.version <= GP_FORMAT_VERSION)
        inner_recordings = add_runs(reader, "");
    unsigned version = GP_MAX(reader->newest_version, error ? 0 : job.version);
    if (version > GP_FORMAT_VERSION || (error && !reader->runs.count)) {
        if (version > GP_FORMAT_VERSION)
            gp_message(TOO_NEW, path, version, GP_FORMAT_VERSION);
        else
            explain_refusal(path, error);
        gp_reader_close(reader);
        return NULL;
    }
    if (inner_recordings > 1)
        gp_remark(reader, "note", false, "%s holds %zu runs of rocprof, and their events add up",
                  reader->path, inner_recordings);
    if (error && !inner_recordings)
        gp_remark(reader, "damage", true, "%s/" GP_JOB_FILE " is damaged or missing", reader->path);
    reader->catalog.job = gp_keep_text(reader, job.key, sizeof job.key);
    if (reader->runs.count)
        qsort(reader->runs.items, reader->runs.count, sizeof *reader->runs.items, by_start);
    gp_arrange_hosts(reader);
    return reader;
}

struct gp_reader *gp_reader_survey(const char *path)
{
    return survey(path, NULL);
}

struct gp_reader *gp_reader_open_run(const char *path, const char *run)
{
    struct gp_reader *reader = survey(path, run);
    if (reader)
        gp_index_runs(reader);
    return reader;
}

struct gp_reader *gp_reader_open(const char *path)
{
    return gp_reader_open_run(path, NULL);
}

static void add_run_again(struct gp_reader *reader, const struct gp_run_state *run)
{
    if (access(run->path, F_OK))
        gp_fatal("cannot open %s: %s; the recording must stay in place, and have that path for all "
                 "that read it",
                 run->path, strerror(errno));
    gp_add_run(reader, run->path, &run->file.setup);
}

struct gp_reader *gp_open_host(const struct gp_reader *whole, size_t host_index)
{
    struct gp_reader *part = gp_new_reader(whole->path);
    part->is_part = part->is_one_run = true;
    for (const struct gp_run_state *run = whole->first_runs.items[host_index]; run;
         run = run->next_of_host)
        add_run_again(part, run);
    gp_arrange_hosts(part);
    gp_index_runs(part);
    return part;
}

struct gp_reader *gp_reader_reopen(const struct gp_reader *reader)
{
    struct gp_reader *again = gp_new_reader(reader->path);
    again->is_part = reader->is_part;
    again->is_one_run = reader->is_one_run;
    for (size_t i = 0; i < reader->runs.count; i++)
        add_run_again(again, reader->runs.items[i]);
    gp_arrange_hosts(again);
    gp_index_runs(again);
    return again;
}
