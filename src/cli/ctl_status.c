#include "cli/ctl_status.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "analysis/figures.h"
#include "analysis/json.h"
#include "format/ring.h"
#include "reader/reader.h"
#include "support/message.h"

#define MOST_SHOWN 4 /* spans of ranks, and snapshots */

/* X(state, key, words) */
#define STATES(X)                             \
    X(RECORDING, "recording", "recording")    \
    X(LIGHT, "light", "recording in windows") \
    X(PAUSED, "paused", "paused")             \
    X(FINISHED, "finished", "finished")       \
    X(LOST, "lost", "lost: 'gpuprof record' was killed, or its host is silent")

enum state {
#define X(state, key, words) state,
    STATES(X)
#undef X
    STATE_COUNT
};

static const struct {
    const char *key, *words;
} states[] = {
#define X(state, key, words) {key, words},
    STATES(X)
#undef X
};

struct status {
    const char *recording;
    struct gp_roster roster;
    size_t runs[STATE_COUNT];
    bool programs_switch;
    uint64_t ranks, expected_ranks;
    uint64_t bytes, ring_used, ring_size;
    uint64_t overwritten, discarded, lost, damaged;
    struct dirent **snapshots;
    size_t snapshot_count;
};

static enum state state_of(const struct gp_member *member)
{
    if (member->life != GP_RUN_LIVES)
        return member->life == GP_RUN_ENDED ? FINISHED : LOST;
    return member->is_paused ? PAUSED : member->flags & GP_RUN_LIGHT ? LIGHT : RECORDING;
}

/* Of the runs that live, if any do. */
static const char *overall_state(const struct status *status)
{
    const char *found = NULL;
    for (enum state state = 0; state < FINISHED; state++)
        if (status->runs[state])
            found = found ? "mixed" : states[state].key;
    if (found || !status->roster.count)
        return found ? found : "starting";
    return states[status->runs[LOST] ? LOST : FINISHED].key;
}

char *gp_member_title(const struct gp_member *member)
{
    const struct gp_identity *recorder = &member->recorder;
    char *host = gp_printable(recorder->host);
    char *title = recorder->rank >= 0
                      ? gp_format("rank %" PRId32 " on %s", recorder->rank, host)
                      : gp_format("the run of process %" PRIu32 " on %s", recorder->pid, host);
    free(host);
    return title;
}

static uint64_t size_of_segments(const char *run)
{
    uint64_t size = 0;
    DIR *listing = opendir(run);
    struct stat file;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (!fnmatch("*" GP_SEGMENT_SUFFIX, entry->d_name, 0) &&
            !fstatat(dirfd(listing), entry->d_name, &file, 0))
            size += (uint64_t)file.st_size;
    if (listing)
        closedir(listing);
    return size;
}

/* One run at a time, so that memory does not grow with their number. */
static void add_files(struct status *status, const struct gp_member *member)
{
    struct gp_reader *reader = gp_reader_open_run(status->recording, basename(member->path));
    if (!reader)
        exit(gp_fatal_status);
    gp_reader_skim(reader);
    const struct gp_catalog *catalog = gp_reader_catalog(reader);
    status->bytes += catalog->bytes;
    for (size_t i = 0; i < catalog->loss_count; i++) {
        const struct gp_loss *loss = &catalog->losses[i];
        status->damaged += !loss->has_count;
        *(strstr(loss->cause, "overwritten") ? &status->overwritten
          : strstr(loss->cause, "discarded") ? &status->discarded
                                             : &status->lost) += loss->count;
    }
    gp_reader_close(reader);
    if (member->flags & GP_RUN_RING) {
        status->ring_size += member->ring_size;
        status->ring_used += size_of_segments(member->path);
    }
}

static int is_visible(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

static void gather(struct status *status)
{
    status->roster = gp_read_roster(status->recording);
    for (size_t i = 0; i < status->roster.count; i++) {
        const struct gp_member *member = &status->roster.items[i];
        int32_t rank = member->recorder.rank;
        status->runs[state_of(member)]++;
        status->programs_switch |= member->life == GP_RUN_LIVES &&
                                   member->flags & (GP_RUN_OBEYS_PROGRAM | GP_RUN_TRIGGERS);
        status->ranks += rank >= 0 && (!i || rank != member[-1].recorder.rank);
        status->expected_ranks =
            GP_MAX(status->expected_ranks, (uint32_t)member->recorder.rank_count);
        add_files(status, member);
    }
    char *path = gp_format("%s/" GP_SNAPSHOTS_FOLDER, status->recording);
    int count = scandir(path, &status->snapshots, is_visible, versionsort);
    status->snapshot_count = (size_t)GP_MAX(count, 0);
    free(path);
}

static char *snapshot_path(const struct status *status, size_t index)
{
    return gp_format("%s/" GP_SNAPSHOTS_FOLDER "/%s", status->recording,
                     status->snapshots[index]->d_name);
}

static void print_json(struct gp_output *output, const struct status *status)
{
    struct gp_json json = gp_json_begin(output);
    gp_json_text(&json, "state", overall_state(status));
    gp_json_number(&json, "ranks", status->ranks);
    gp_json_number_or_null(&json, "expected_ranks", status->expected_ranks, status->expected_ranks);
    gp_json_number(&json, "bytes", status->bytes);
    gp_json_number_or_null(&json, "ring_bytes", status->ring_size, status->ring_used);
    gp_json_number_or_null(&json, "ring_size", status->ring_size, status->ring_size);
    gp_json_number(&json, "overwritten", status->overwritten);
    gp_json_number(&json, "discarded", status->discarded);
    gp_json_number(&json, "lost", status->lost);
    gp_json_flag(&json, "damaged", status->damaged);
    gp_json_open(&json, "snapshots", '[');
    for (size_t i = 0; i < status->snapshot_count; i++) {
        char *path = snapshot_path(status, i);
        gp_json_text(&json, NULL, path);
        free(path);
    }
    gp_json_close(&json, ']');
    gp_json_open(&json, "runs", '[');
    for (size_t i = 0; i < status->roster.count; i++) {
        const struct gp_member *member = &status->roster.items[i];
        gp_json_open(&json, NULL, '{');
        gp_json_text(&json, "host", member->recorder.host);
        gp_json_number(&json, "pid", member->recorder.pid);
        gp_json_number_or_null(&json, "rank", member->recorder.rank >= 0,
                               (uint64_t)member->recorder.rank);
        gp_json_text(&json, "state", states[state_of(member)].key);
        gp_json_close(&json, '}');
    }
    gp_json_close(&json, ']');
    gp_json_end(&json);
}

/* As " (ranks 0-2, 7)". */
static void print_ranks(struct gp_output *output, const struct status *status, enum state state)
{
    const struct gp_member *member = status->roster.items, *end = member + status->roster.count;
    size_t spans = 0;
    for (; member < end && spans <= MOST_SHOWN; member++) {
        int32_t first = member->recorder.rank;
        if (first < 0 || state_of(member) != state)
            continue;
        while (member + 1 < end && state_of(member + 1) == state &&
               member[1].recorder.rank - member->recorder.rank <= 1)
            member++;
        if (spans++)
            gp_put_text(output, ", ");
        else
            gp_print(output, " (rank%s ", gp_plural(status->runs[state]));
        if (spans > MOST_SHOWN)
            gp_put_text(output, GP_ELLIPSIS);
        else if (first == member->recorder.rank)
            gp_print(output, "%" PRId32, first);
        else
            gp_print(output, "%" PRId32 "-%" PRId32, first, member->recorder.rank);
    }
    gp_put_text(output, spans ? ")" : "");
}

static void print_runs(struct gp_output *output, const struct status *status)
{
    const char *label = "Runs";
    for (enum state state = 0; state < STATE_COUNT; state++) {
        if (!status->runs[state])
            continue;
        gp_print(output, "%-11s%s", label, gp_grouped(status->runs[state]).text);
        print_ranks(output, status, state);
        gp_print(output, " %s\n", states[state].words);
        label = "";
    }
    if (status->expected_ranks)
        gp_print(output, "Ranks      %s of %s\n", gp_grouped(status->ranks).text,
                 gp_grouped(status->expected_ranks).text);
}

static void print_text(struct gp_output *output, const struct status *status)
{
    bool has_exceptions = status->runs[PAUSED] && status->programs_switch;
    gp_print(output, "State      %s%s\n", overall_state(status),
             has_exceptions ? ", except where a program has started its own recording" : "");
    print_runs(output, status);
    gp_print(output, "Size       %s\n", gp_size_figure((double)status->bytes).text);
    if (status->ring_size)
        gp_print(output, "Ring       %s of %s, and %s overwritten\n",
                 gp_size_figure((double)status->ring_used).text,
                 gp_size_figure((double)status->ring_size).text,
                 gp_grouped(status->overwritten).text);
    if (status->discarded)
        gp_print(output, "Discarded  %s\n", gp_grouped(status->discarded).text);
    if (status->lost || status->damaged)
        gp_print(output, "Losses     %s event%s%s; 'gpuprof check' says why\n",
                 gp_grouped(status->lost).text, gp_plural(status->lost),
                 status->damaged ? ", and what damaged files held" : "");
    else
        gp_put_text(output, "Losses     none\n");
    size_t hidden = status->snapshot_count - GP_MIN(status->snapshot_count, MOST_SHOWN);
    if (hidden)
        gp_print(output, "Snapshots  %zu, of which the newest are\n", status->snapshot_count);
    else if (!status->snapshot_count)
        gp_put_text(output, "Snapshots  none\n");
    for (size_t i = hidden; i < status->snapshot_count; i++) {
        char *path = snapshot_path(status, i);
        gp_print(output, "%-11s", i ? "" : "Snapshots");
        gp_put_printable(output, path);
        gp_put_char(output, '\n');
        free(path);
    }
}

void gp_print_status(const char *recording, bool as_json)
{
    struct status status = {.recording = recording};
    gather(&status);
    struct gp_output *output = gp_output_open(NULL);
    (as_json ? print_json : print_text)(output, &status);
    gp_output_close(output);
    for (size_t i = 0; i < status.snapshot_count; i++)
        free(status.snapshots[i]);
    free(status.snapshots);
    gp_free_roster(&status.roster);
}
