/* Whether the process records: the run's switch, and the program's own calls. */
#include <errno.h>

#include "agent/agent.h"
#include "agent/windows.h"
#include "format/futex.h"

static struct gp_switch_log own_log; /* written with the lock held */

GP_HOT bool gp_is_paused(void)
{
    return gp_pauses_now();
}

/* The oldest entry is left out, since it is the next to be written. */
static uint32_t position_at(const struct gp_switch_log *log, uint64_t ns, uint32_t otherwise)
{
    uint64_t count = log->count;
    for (uint64_t age = 1; age <= count && age < GP_REMEMBERED_SWITCHES; age++) {
        size_t index = (count - age) % GP_REMEMBERED_SWITCHES;
        if (log->entries[index].since_ns <= ns || age == GP_REMEMBERED_SWITCHES - 1)
            return log->entries[index].position;
    }
    return otherwise;
}

bool gp_was_paused(uint64_t ns)
{
    if (!gp_attach())
        return false;
    uint32_t of_run = *gp_agent.run_position;
    if (gp_agent.switchboard)
        of_run = position_at(&gp_agent.switchboard->log, ns, of_run);
    return gp_positions_pause(of_run, position_at(&own_log, ns, GP_NO_POSITION));
}

static void tell_back_ends(void)
{
    for (size_t i = 0; i < GP_MAX_SWITCH_HOOKS && gp_agent.own->switch_hooks[i]; i++)
        gp_agent.own->switch_hooks[i]();
}

/* Needs the lock. */
static void set_own_position(bool pauses)
{
    uint32_t position = (*gp_agent.run_position & ~1U) | pauses;
    if (gp_agent.own_position == position)
        return;
    gp_agent.own_position = position;
    uint64_t now = gp_boot_ns();
    gp_log_switch(&own_log, now, position);
    gp_record_own_position(now);
}

/* Also if nothing has changed: the thread that did change it may not have told them yet. */
static void unlock_and_tell(struct gp_guard *guard)
{
    gp_unlock(guard);
    tell_back_ends();
    errno = guard->saved_errno;
}

void gp_program_pauses(bool pauses)
{
    if (!gp_attach() || !(gp_agent.run->setup.flags & GP_RUN_OBEYS_PROGRAM))
        return;
    struct gp_guard guard;
    gp_lock(&guard);
    set_own_position(pauses);
    unlock_and_tell(&guard);
}

/* Under the lock, or one thread's end could pause the range that another has just begun. */
void gp_count_capture(bool begins)
{
    static uint32_t open_captures;
    struct gp_guard guard;
    gp_lock(&guard);
    if (begins ? ++open_captures : !--open_captures)
        set_own_position(!begins);
    unlock_and_tell(&guard);
}

/* If none is free, the process still follows, but nobody waits for it. */
static struct gp_follower *take_follower(struct gp_switchboard *board)
{
    static struct gp_follower unseen;
    for (size_t i = 0; i < GP_MAX_FOLLOWING_PROCESSES; i++) {
        if (gp_take_follower(&board->followers[i])) {
            board->followers[i].position = GP_NO_POSITION;
            board->followers[i].pid = (uint32_t)getpid();
            return &board->followers[i];
        }
    }
    return &unseen;
}

static void follow_run(bool was_asked)
{
    (void)was_asked;
    struct gp_switchboard *board = gp_agent.switchboard;
    if (!gp_agent.own->follower)
        gp_agent.own->follower = take_follower(board);
    uint32_t position = board->position;
    tell_back_ends();
    gp_agent.own->follower->position = position;
    gp_wait_for_change(&board->position, position, GP_FOREVER_NS);
}

int gp_follow_switches(void (*follow)(void))
{
    static struct gp_worker watcher = {
        .name = "gpuprof-switch", .period_ns = 1, .work = follow_run};
    if (!gp_attach())
        return 0;
    for (size_t i = 0; i < GP_MAX_SWITCH_HOOKS; i++) {
        void (*found)(void) = NULL;
        if (atomic_compare_exchange_strong(&gp_agent.own->switch_hooks[i], &found, follow) ||
            found == follow)
            return gp_agent.switchboard ? gp_start_worker(&watcher) : 0;
    }
    return ENOSPC;
}
