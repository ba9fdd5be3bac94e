/* Switches a run by its schedule and by orders, and has it save snapshots. The latest switch wins.
 */
#ifndef GP_COLLECTOR_CONTROL_H
#define GP_COLLECTOR_CONTROL_H

#include "collector/drains.h"
#include "collector/schedule.h"

struct gp_control;

/* Before the program starts: sets the switch as the schedule and earlier orders have it. */
struct gp_control *gp_open_control(struct gp_run_folder *folder,
                                   const struct gp_schedule *schedule);

/* Once it has. The schedule counts from here. */
void gp_begin_control(struct gp_control *control, struct gp_drains *drains);

/* Does what is due, and returns the time by which it should be called again. */
uint64_t gp_steer(struct gp_control *control);

/* Only the switches that go by the clock. It costs little, and may be called in a round. */
void gp_keep_schedule(struct gp_control *control);

/* Has all runs of the recording save a snapshot, and this one at once; unless another run has just
 * asked for one, as happens when all ranks meet the same trouble. */
void gp_order_dump(struct gp_control *control, enum gp_order_kind kind, const char *reason);

/* After the program has ended: obeys the orders that are left. */
void gp_end_control(struct gp_control *control);

/* After the folder is closed: adds it to the snapshots that were ordered meanwhile. */
void gp_close_control(struct gp_control *control);

#endif
