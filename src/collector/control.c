#include "collector/control.h"

#include <stdio.h>

#include "collector/orders.h"
#include "collector/roster.h"
#include "collector/snapshot.h"
#include "support/message.h"
#include "support/output.h"

/* Between looks at the orders. Each costs a file server a request or two. */
#define LOCAL_POLL_NS (50 * GP_NS_PER_MS)
#define REMOTE_POLL_NS (250 * GP_NS_PER_MS)
#define POLL_NS_PER_RANK (GP_NS_PER_MS / 2)
#define LONGEST_POLL_NS (5 * GP_NS_PER_S)

#define FOLLOWING_POLL_NS GP_NS_PER_MS
#define FOLLOWING_PATIENCE_NS (500 * GP_NS_PER_MS) /* then the answer names who has not */

/* How long another run's dump also stands for this one's. */
#define SAME_TRIGGER_NS (2 * GP_NS_PER_S)
#define SAME_DEATH_NS (60 * GP_NS_PER_S) /* a launcher takes its time to kill the other ranks */

#define MOST_COLLISIONS 100

struct gp_control {
    struct gp_run_folder *folder;
    const struct gp_schedule *schedule;
    struct gp_drains *drains; /* NULL until the program starts */
    const char *recording;
    uid_t owner;
    uint64_t started_ns, poll_ns, next_poll_ns;
    uint64_t next_edge_ns;
    bool schedule_pauses;
    bool holds_windows;     /* those of --light */
    uint64_t held_until_ns; /* the end of a start that has one, or 0 */
    struct gp_answer answer, answered;
    uint64_t answer_by_ns;
    uint64_t own_order;
    uint64_t trigger_ns, death_ns; /* when another run's was last obeyed, or 0 */
};

static bool is_light(const struct gp_control *control)
{
    return control->schedule->light.every_ns;
}

static void set_switch(struct gp_control *control, bool pauses, bool is_order)
{
    gp_pause_run(control->folder, pauses, is_order);
    control->folder->shows_pause =
        is_light(control) ? control->holds_windows && !control->held_until_ns : pauses;
}

/* With --light, starting and stopping are for the windows. */
static void settle(struct gp_control *control, bool pauses, bool is_order)
{
    control->held_until_ns = 0;
    set_switch(control,
               is_light(control) ? control->holds_windows || control->schedule_pauses : pauses,
               is_order);
}

static void obey_switch(struct gp_control *control, const struct gp_order *order)
{
    if (control->drains) /* an edge that came before the order must not undo it */
        gp_keep_schedule(control);
    control->next_edge_ns = 0;
    if (!order->length_ns) {
        control->holds_windows = order->kind == GP_ORDER_STOP;
        settle(control, order->kind == GP_ORDER_STOP, true);
        return;
    }
    uint64_t now = gp_read_clock(CLOCK_REALTIME);
    uint64_t missed_ns = control->drains ? 0 : now - GP_MIN(now, order->realtime_ns);
    if (missed_ns >= order->length_ns) {
        settle(control, true, true);
        return;
    }
    control->held_until_ns = gp_boot_ns() + order->length_ns - missed_ns;
    set_switch(control, false, true);
}

static void save(struct gp_control *control, const struct gp_order *order)
{
    char *name = gp_snapshot_name(order);
    if (!gp_save_snapshot(control->drains, name, order->reason)) {
        control->answer.error = (uint32_t)errno;
        control->answer.failed = order->number;
        gp_message("cannot save the snapshot %s of %s: %s", name, control->recording,
                   gp_snapshot_failure(errno));
    } else if (control->answer.failed == order->number) { /* of one that could not be placed */
        control->answer.failed = 0;
    }
    free(name);
}

static void obey_dump(struct gp_control *control, const struct gp_order *order)
{
    save(control, order);
    if (order->number != control->own_order && order->kind != GP_ORDER_DUMP)
        *(order->kind == GP_ORDER_DEATH ? &control->death_ns : &control->trigger_ns) = gp_boot_ns();
}

/* Returns whether there was a switch. */
static bool obey_orders(struct gp_control *control)
{
    struct gp_orders orders =
        gp_read_orders(control->recording, control->owner, control->answer.obeyed);
    bool has_switched = false;
    for (size_t i = 0; i < orders.count; i++) {
        const struct gp_order *order = &orders.items[i];
        has_switched |= !gp_orders_dump(order);
        if (!gp_orders_dump(order))
            obey_switch(control, order);
        else if (control->drains)
            obey_dump(control, order);
        control->answer.obeyed = order->number;
    }
    free(orders.items);
    uint64_t now = gp_boot_ns();
    control->next_poll_ns = now + control->poll_ns;
    if (has_switched) {
        gp_show_pause(control->folder);
        control->answer_by_ns = now + FOLLOWING_PATIENCE_NS;
    }
    return has_switched;
}

/* False while back ends are awaited. */
static bool answer(struct gp_control *control)
{
    struct gp_answer *answer = &control->answer;
    if (answer->followed != answer->obeyed) {
        answer->straggler = gp_find_straggler(control->folder);
        if (answer->straggler && gp_boot_ns() < control->answer_by_ns)
            return false;
        answer->followed = answer->straggler ? answer->followed : answer->obeyed;
    }
    if (memcmp(answer, &control->answered, sizeof *answer) != 0 &&
        gp_write_answer(control->folder->path, *answer))
        control->answered = *answer;
    return true;
}

static uint64_t poll_interval(const struct gp_run_folder *folder)
{
    uint64_t ranks = (uint64_t)GP_MAX(folder->shared->setup.recorder.rank_count, 1);
    uint64_t least_ns = folder->spools_elsewhere ? REMOTE_POLL_NS : LOCAL_POLL_NS;
    return GP_MAX(least_ns, GP_MIN(ranks * POLL_NS_PER_RANK, LONGEST_POLL_NS));
}

struct gp_control *gp_open_control(struct gp_run_folder *folder, const struct gp_schedule *schedule)
{
    struct gp_control *control = gp_allocate(sizeof *control);
    control->folder = folder;
    control->schedule = schedule;
    control->recording = folder->recording;
    control->owner = gp_recording_owner(control->recording);
    control->poll_ns = poll_interval(folder);
    control->holds_windows = schedule->starts_paused;
    control->schedule_pauses = gp_schedule_pauses(schedule, 0, &(uint64_t){0});
    settle(control, control->schedule_pauses, false);
    bool was_paused = folder->shows_pause;
    if (!obey_orders(control) && was_paused)
        gp_show_pause(folder);
    if (folder->shows_pause && !was_paused)
        gp_message("recording is paused until 'gpuprof ctl %s start', as an earlier ctl left it",
                   control->recording);
    return control;
}

void gp_begin_control(struct gp_control *control, struct gp_drains *drains)
{
    control->drains = drains;
    control->started_ns = gp_boot_ns();
}

/* Only its edges count, so an order holds until the next. */
void gp_keep_schedule(struct gp_control *control)
{
    uint64_t now = gp_boot_ns(), lasts_ns;
    if (now < control->next_edge_ns)
        return;
    bool pauses = gp_schedule_pauses(control->schedule, now - control->started_ns, &lasts_ns);
    bool is_edge = pauses != control->schedule_pauses;
    control->schedule_pauses = pauses;
    if (control->held_until_ns && now >= control->held_until_ns) {
        settle(control, true, true);
        gp_show_pause(control->folder);
    } else if (is_edge && !control->held_until_ns) {
        settle(control, pauses, false);
    }
    control->next_edge_ns =
        control->held_until_ns ? control->held_until_ns : now + GP_MIN(lasts_ns, GP_NS_PER_S);
}

uint64_t gp_steer(struct gp_control *control)
{
    uint64_t now = gp_boot_ns();
    bool polls = now >= control->next_poll_ns;
    if (polls)
        obey_orders(control);
    gp_keep_schedule(control);
    uint64_t due_ns = control->next_edge_ns;
    if ((polls || now < control->answer_by_ns) && !answer(control))
        due_ns = GP_MIN(due_ns, now + FOLLOWING_POLL_NS);
    return GP_MIN(due_ns, control->next_poll_ns);
}

static void add_runs_that_are_gone(const struct gp_control *control, const char *snapshot)
{
    struct gp_roster roster = gp_read_roster(control->recording);
    for (size_t i = 0; i < roster.count; i++)
        if (roster.items[i].life != GP_RUN_LIVES)
            gp_add_remains(roster.items[i].path, snapshot);
    gp_free_roster(&roster);
}

void gp_order_dump(struct gp_control *control, enum gp_order_kind kind, const char *reason)
{
    const uint64_t *others_ns = kind == GP_ORDER_DEATH ? &control->death_ns : &control->trigger_ns;
    uint64_t same_ns = kind == GP_ORDER_DEATH ? SAME_DEATH_NS : SAME_TRIGGER_NS;
    struct gp_order order = {.kind = kind};
    snprintf(order.reason, sizeof order.reason, "%s", reason);
    int error = EEXIST;
    for (int i = 0; error == EEXIST && i < MOST_COLLISIONS; i++) {
        /* The number first: then any order that is not seen here takes it away. */
        uint64_t next = gp_next_order_number(control->recording);
        order.number = GP_MAX(next, control->answer.obeyed + 1);
        obey_orders(control);
        if (*others_ns && gp_boot_ns() - *others_ns < same_ns)
            return;
        error = gp_place_order(control->recording, &order);
    }
    control->own_order = error ? 0 : order.number;
    obey_orders(control);
    if (error || control->answer.obeyed < order.number) /* as when this is not the owner's run */
        save(control, &order);
    if (control->answer.failed == order.number)
        return;
    char *path = gp_snapshot_path(control->recording, &order);
    add_runs_that_are_gone(control, path);
    struct gp_bytes line = {0};
    gp_add_printable(&line, order.reason, strlen(order.reason));
    gp_message("saved a snapshot in %s: %s", path, (const char *)line.items);
    free(line.items);
    free(path);
}

void gp_end_control(struct gp_control *control)
{
    obey_orders(control);
    control->answer_by_ns = 0;
    answer(control);
    if (is_light(control)) { /* no window may stay open for a process that lives on */
        control->holds_windows = true;
        settle(control, true, false);
    }
}

void gp_close_control(struct gp_control *control)
{
    struct gp_orders orders =
        gp_read_orders(control->recording, control->owner, control->answer.obeyed);
    for (size_t i = 0; i < orders.count; i++) {
        char *snapshot = gp_snapshot_path(control->recording, &orders.items[i]);
        if (gp_orders_dump(&orders.items[i])) /* if that is not there yet, its maker adds this */
            gp_add_remains(control->folder->path, snapshot);
        free(snapshot);
    }
    free(orders.items);
    free(control);
}
