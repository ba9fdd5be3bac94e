#include "collector/collect.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include "collector/drains.h"
#include "collector/program.h"

#define NAP_NS (100 * GP_NS_PER_MS) /* also how closely the time of a kill is known */
/* While chunks keep coming. A thread that wakes the collector also draws it to its own core. */
#define POLL_NS GP_NS_PER_MS
#define HEARTBEAT_NS GP_NS_PER_S

int gp_collect(struct gp_run_folder *folder, pid_t program, const struct gp_schedule *schedule)
{
    struct gp_drains *drains = gp_open_drains(folder);
    struct gp_run_status status = {.program_pid = (uint32_t)program};
    uint64_t started = gp_boot_ns(), next_heartbeat = 0, next_life_check = 0;
    uint32_t last_rings = 0;
    /* So that waking up never takes the core from the program. */
    bool yields = sched_getscheduler(0) == SCHED_OTHER &&
                  !sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    for (;;) {
        uint32_t rings = folder->shared->doorbell;
        if (gp_program_has_ended(&status.wait_status))
            break;
        gp_pass_on_signals();
        uint64_t now = gp_boot_ns();
        uint64_t lasts_ns = 0;
        status.is_paused = gp_schedule_pauses(schedule, now - started, &lasts_ns);
        if (folder->shared->status.is_paused != status.is_paused)
            gp_pause_run(folder, status.is_paused, false);
        bool beats = now >= next_heartbeat, checks_life = now >= next_life_check;
        if (beats) {
            gp_write_run_status(folder, status);
            next_heartbeat = now + HEARTBEAT_NS;
        }
        if (checks_life)
            next_life_check = now + NAP_NS;
        gp_drain_round(drains, beats, checks_life);
        uint64_t left_ns = lasts_ns - GP_MIN(lasts_ns, gp_boot_ns() - now);
        if (rings != last_rings && rings == folder->shared->doorbell)
            nanosleep(&(struct timespec){.tv_nsec = (long)GP_MIN(POLL_NS, left_ns)}, NULL);
        else
            syscall(SYS_futex, &folder->shared->doorbell, FUTEX_WAIT, rings,
                    &(struct timespec){.tv_nsec = (long)GP_MIN(NAP_NS, left_ns)}, NULL, 0);
        last_rings = rings;
    }
    status.has_ended = true;
    gp_write_run_status(folder, status);
    gp_close_drains(drains);
    if (yields) /* the next program would inherit it */
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    return status.wait_status;
}
