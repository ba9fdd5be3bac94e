/* Says what a recording lacks, and why. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "reader/state.h"
#include "support/message.h"

#define COMMAND_SHOWN 60
#define RANKS_SHOWN 8

void gp_remark(struct gp_reader *reader, const char *kind, bool spoils, const char *format, ...)
{
    char *text = NULL;
    va_list values;
    va_start(values, format);
    int size = vasprintf(&text, format, values);
    va_end(values);
    if (size < 0)
        gp_fatal("out of memory");
    uint64_t hash = gp_hash(0, text, (size_t)size);
    if (!gp_table_get(&reader->remark_hashes, hash)) {
        gp_table_put(&reader->remark_hashes, hash, 1);
        *GP_APPEND(reader->remarks) =
            (struct gp_remark){kind, spoils, gp_keep_text(reader, text, (size_t)size)};
    }
    free(text);
}

static char *title_of(const struct gp_process *process)
{
    size_t size = strnlen(process->command, COMMAND_SHOWN);
    while (size && (process->command[size] & 0xc0) == 0x80)
        size--;
    char rank[32] = "";
    if (process->rank >= 0)
        snprintf(rank, sizeof rank, "rank %" PRId32 ", ", process->rank);
    return gp_format("%sprocess %" PRIu32 " (%.*s%s)", rank, process->pid, (int)size,
                     process->command, process->command[size] ? "..." : "");
}

static void remark_on_losses(struct gp_reader *reader, const struct gp_process *process,
                             const char *title, const struct gp_loss_count *counts)
{
    static const char *const causes[][2] = {
#define X(cause, name, text) {name, text},
        GP_LOSS_CAUSES(X)
#undef X
    };
    for (size_t i = 0; i < GP_LOSS_CAUSE_COUNT; i++) {
        uint64_t count = counts[i].events;
        if (!count)
            continue;
        *GP_APPEND(reader->losses) =
            (struct gp_loss){process, causes[i][0],       causes[i][1],     true,
                             count,   counts[i].first_ns, counts[i].last_ns};
        gp_remark(reader, "loss", true, "%s lost %" PRIu64 " event%s: %s", title, count,
                  count == 1 ? "" : "s", causes[i][1]);
    }
}

static void add_damage(struct gp_reader *reader, const struct gp_image_state *image)
{
    if (image)
        *GP_APPEND(reader->losses) = (struct gp_loss){
            .process = &image->process,
            .cause = "damaged",
            .explanation = "a file of the recording is damaged, truncated or missing"};
}

static void remark_on_files(struct gp_reader *reader, const struct gp_image_state *image)
{
    bool lacks_end =
        image->stream_path && !image->is_closed && !image->has_spool && !image->run->is_active;
    if (image->damaged_parts)
        gp_remark(reader, "damage", true,
                  "%s is damaged: %" PRIu32 " block%s could not be read, and the rest is shown",
                  image->stream_path, image->damaged_parts, image->damaged_parts == 1 ? "" : "s");
    if (image->damaged_parts || lacks_end)
        add_damage(reader, image);
    if (!lacks_end)
        return;
    char *link = gp_format("%s/" GP_SPOOL_LINK, image->run->path);
    char target[1024] = "";
    if (readlink(link, target, sizeof target - 1) > 0)
        gp_remark(reader, "damage", true,
                  "%s lacks its end, which was left in %s on %s; copy the files there into %s",
                  image->stream_path, target, image->process.host, image->run->path);
    else
        gp_remark(reader, "damage", true, "%s is truncated: its last events are missing",
                  image->stream_path);
    free(link);
}

static void remark_on_image(struct gp_reader *reader, const struct gp_image_state *image)
{
    const struct gp_process *process = &image->process;
    char *title = title_of(process);
    if (process->ending == GP_ENDING_SIGNAL)
        gp_remark(reader, "cut_short", true,
                  "the run was cut short: %s was ended by signal %d (%s)", title, process->status,
                  strsignal(process->status));
    else if (process->ending == GP_ENDING_KILLED)
        gp_remark(reader, "cut_short", true, "the run was cut short: %s was killed or crashed",
                  title);
    else if (process->ending == GP_ENDING_RUNNING)
        gp_remark(reader, "running", true, "%s is still running", title);
    else if (process->ending == GP_ENDING_UNKNOWN && !image->stream_path)
        gp_remark(reader, "cut_short", true,
                  "the run was cut short: gpuprof record was killed before %s ended", title);
    remark_on_losses(reader, process, title, image->image.losses);
    remark_on_files(reader, image);
    free(title);
}

static void remark_on_run(struct gp_reader *reader, const struct gp_run_state *run)
{
    if (!run->is_sound) {
        gp_remark(reader, "damage", true,
                  "%s/" GP_RUN_FILE " is damaged or missing: how the program ended is not known",
                  run->path);
        return;
    }
    remark_on_losses(reader, &run->program->process, "a process that could not make its spool",
                     run->file.losses);
    if (run->file.spools_made > run->images_found && !run->is_active) {
        gp_remark(reader, "damage", true,
                  "%s lacks the files of %" PRIu32 " of its %" PRIu32 " processes", run->path,
                  run->file.spools_made - run->images_found, (uint32_t)run->file.spools_made);
        add_damage(reader, run->program);
    }
    if (run->file.unfollowed)
        gp_remark(
            reader, "note", false,
            "programs that were started with a cleared environment, and so not followed: %" PRIu32,
            (uint32_t)run->file.unfollowed);
}

static void remark_on_ranks(struct gp_reader *reader)
{
    struct gp_table seen = {0};
    size_t rank_count = 0;
    for (size_t i = 0; i < reader->images.count; i++) {
        const struct gp_image_state *image = reader->images.items[i];
        if (image->process.rank < 0)
            continue;
        rank_count = GP_MAX(rank_count, (size_t)image->image.identity.rank_count);
        gp_table_put(&seen, (uint64_t)image->process.rank, true);
    }
    struct gp_bytes list = {0};
    size_t missing = 0;
    for (size_t rank = 0; rank < rank_count; rank++)
        if (!gp_table_get(&seen, rank) && missing++ < RANKS_SHOWN)
            gp_bytes_print(&list, "%s%zu", list.count ? ", " : "", rank);
    if (missing)
        gp_remark(reader, "ranks", true, "nothing was recorded of %zu of the job's %zu ranks: %s%s",
                  missing, rank_count, (const char *)list.items,
                  missing > RANKS_SHOWN ? ", ..." : "");
    free(list.items);
    gp_table_free(&seen);
}

void gp_remark_on_recording(struct gp_reader *reader)
{
    for (size_t i = 0; i < reader->images.count; i++)
        remark_on_image(reader, reader->images.items[i]);
    for (size_t i = 0; i < reader->runs.count; i++)
        remark_on_run(reader, reader->runs.items[i]);
    if (!reader->runs.count)
        gp_remark(reader, "damage", true, "%s holds no run", reader->path);
    if (!reader->is_one_run)
        remark_on_ranks(reader);
}
