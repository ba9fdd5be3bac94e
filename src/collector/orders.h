/* Orders for all runs of a recording, and each run's answer. They are files, so that they reach
 * every host, and need no locks. */
#ifndef GP_COLLECTOR_ORDERS_H
#define GP_COLLECTOR_ORDERS_H

#include <sys/types.h>

#include "format/control.h"
#include "support/memory.h"

struct gp_orders {
    struct gp_order *items;
    size_t count;
    size_t capacity;
};

/* Whoever made the job file; -1 if there is none. */
uid_t gp_recording_owner(const char *recording);

/* The owner's orders with a number above `after`, in turn. `items` is the caller's to free. */
struct gp_orders gp_read_orders(const char *recording, uid_t owner, uint64_t after);

uint64_t gp_next_order_number(const char *recording);

/* Stamps it with the time, and clears old orders away. Returns 0 or an errno value: EEXIST if
 * another has taken its number. */
int gp_place_order(const char *recording, struct gp_order *order);

/* For a network file system whose clients may have missed the last change. */
void gp_touch_orders(const char *recording);

static inline bool gp_orders_dump(const struct gp_order *order)
{
    return order->kind >= GP_ORDER_DUMP;
}

/* These are the caller's to free. */
char *gp_snapshot_name(const struct gp_order *order);
char *gp_snapshot_path(const char *recording, const struct gp_order *order);

bool gp_has_snapshot(const char *recording, const struct gp_order *order);

bool gp_write_answer(const char *run_path, struct gp_answer answer);
struct gp_answer gp_read_answer(const char *run_path); /* zeroed if there is none */

#endif
