/* Works out, for the images of one run, who each was and how it ended. */
#include <sys/wait.h>

#include "reader/kept.h"

const char *gp_ending_name(enum gp_ending ending)
{
    static const char *const names[] = {
        [GP_ENDING_EXIT] = "exit",       [GP_ENDING_EXEC] = "exec",
        [GP_ENDING_SIGNAL] = "signal",   [GP_ENDING_KILLED] = "killed",
        [GP_ENDING_RUNNING] = "running", [GP_ENDING_UNKNOWN] = "unknown"};
    return names[ending];
}

static enum gp_ending ending_of(const struct gp_image_state *image)
{
    if (image->image.ending == GP_IMAGE_EXITED)
        return GP_ENDING_EXIT;
    if (image->image.ending == GP_IMAGE_REPLACED)
        return GP_ENDING_EXEC;
    if (image->is_closed)
        return GP_ENDING_KILLED;
    if (image->has_spool)
        return image->is_alive ? GP_ENDING_RUNNING : GP_ENDING_KILLED;
    return image->run->is_active ? GP_ENDING_RUNNING : GP_ENDING_UNKNOWN;
}

static uint64_t first_event_ns(const struct gp_image_state *image)
{
    uint64_t ticks = UINT64_MAX;
    for (size_t i = 0; i < image->pieces.count; i++)
        if (image->pieces.items[i].type == GP_CHUNK_THREAD && image->pieces.items[i].first_time)
            ticks = GP_MIN(ticks, image->pieces.items[i].first_time);
    return ticks == UINT64_MAX
               ? image->run->timescale.pairs.items[0].ns
               : gp_ticks_to_ns(&image->run->timescale, &(struct gp_clock_line){0}, ticks);
}

static void describe(struct gp_reader *reader, struct gp_image_state *state)
{
    const struct gp_image *image = &state->image;
    const struct gp_identity *identity = &image->identity;
    const struct gp_identity *host =
        state->is_described ? identity : &state->run->file.setup.recorder;
    bool has_rank = state->is_described && identity->rank >= 0 &&
                    identity->rank < identity->rank_count && identity->rank_count <= GP_MAX_RANKS;
    uint64_t begin_ns = state->is_described ? image->begin_ns : first_event_ns(state);
    bool end_was_seen = state->is_closed || image->ending != GP_IMAGE_NOT_ENDED;
    uint64_t end_ns = GP_MAX(image->end_ns, state->last_sample_ns);
    if (state->has_spool && !end_was_seen) /* or the collector would have closed it by then */
        end_ns = GP_MAX(end_ns, state->run->file.status.seen.ns);
    state->process =
        (struct gp_process){.host = gp_keep_text(reader, host->host, sizeof host->host),
                            .pid = identity->pid,
                            .parent_pid = identity->parent_pid,
                            .rank = has_rank ? identity->rank : -1,
                            .command = gp_keep_text(reader, image->command, sizeof image->command),
                            .begin_ns = begin_ns,
                            .end_ns = GP_MAX(begin_ns, end_ns),
                            .end_was_seen = end_was_seen,
                            .ending = ending_of(state),
                            .status = image->ending == GP_IMAGE_EXITED ? image->exit_status : -1,
                            .origin = state->origin ? state->origin : ""};
}

static int compare_processes(const struct gp_image_state *a, const struct gp_image_state *b)
{
    const struct gp_identity *left = &a->image.identity, *right = &b->image.identity;
    if (left->pid_space != right->pid_space)
        return GP_COMPARE(left->pid_space, right->pid_space);
    return left->pid != right->pid ? GP_COMPARE(left->pid, right->pid)
                                   : GP_COMPARE(left->start_time, right->start_time);
}

static int by_process(const void *left, const void *right)
{
    const struct gp_image_state *a = *(struct gp_image_state *const *)left;
    const struct gp_image_state *b = *(struct gp_image_state *const *)right;
    return compare_processes(a, b) ? compare_processes(a, b)
                                   : GP_COMPARE(a->process.begin_ns, b->process.begin_ns);
}

static bool is_program(const struct gp_image_state *image)
{
    const struct gp_run *run = &image->run->file;
    return image->is_described && image->process.pid == run->status.program_pid &&
           image->image.identity.pid_space == run->setup.recorder.pid_space;
}

/* For a program that made no events, or none since its last exec. */
static void add_silent_program(struct gp_reader *reader, struct gp_run_state *run)
{
    const struct gp_run_setup *setup = &run->file.setup;
    struct gp_image_state *image = GP_NEW(reader, struct gp_image_state);
    image->run = run;
    image->stream_file = -1;
    image->is_described = true;
    image->image.identity = setup->recorder;
    image->image.identity.pid = run->file.status.program_pid;
    image->image.identity.parent_pid = setup->recorder.pid;
    image->image.begin_ns = run->program ? run->program->process.end_ns : setup->started.ns;
    describe(reader, image);
    image->process.command = gp_keep_text(reader, setup->command, sizeof setup->command);
    image->process.exec_count = run->program ? run->program->process.exec_count + 1 : 0;
    *GP_APPEND(reader->images) = run->program = image;
}

static void settle_program(struct gp_reader *reader, struct gp_run_state *run)
{
    const struct gp_run_status *status = &run->file.status;
    if (!run->program || run->program->process.ending == GP_ENDING_EXEC)
        add_silent_program(reader, run);
    struct gp_process *process = &run->program->process;
    if (status->has_ended || process->ending != GP_ENDING_EXIT)
        process->end_ns = GP_MAX(process->end_ns, status->seen.ns);
    if (!status->has_ended)
        return;
    process->end_was_seen = true;
    bool was_signalled = WIFSIGNALED(status->wait_status);
    process->ending = was_signalled ? GP_ENDING_SIGNAL : GP_ENDING_EXIT;
    process->status =
        was_signalled ? WTERMSIG(status->wait_status) : WEXITSTATUS(status->wait_status);
}

void gp_settle_processes(struct gp_reader *reader, struct gp_run_state *run, size_t first)
{
    size_t count = reader->images.count - first;
    struct gp_image_state **images = count ? reader->images.items + first : NULL;
    for (size_t i = 0; i < count; i++)
        describe(reader, images[i]);
    if (count)
        qsort(images, count, sizeof *images, by_process);
    for (size_t i = 0; i < count; i++) {
        bool follows_exec =
            i && images[i]->is_described && !compare_processes(images[i - 1], images[i]);
        if (follows_exec) {
            images[i - 1]->process.ending = GP_ENDING_EXEC;
            images[i]->process.exec_count = images[i - 1]->process.exec_count + 1;
        }
        if (is_program(images[i]))
            run->program = images[i];
    }
    if (run->is_sound)
        settle_program(reader, run);
    gp_settle_stretch(reader, run, first);
}
