/* The windows of --light. */
#ifndef GP_COLLECTOR_LIGHT_H
#define GP_COLLECTOR_LIGHT_H

#include <stdbool.h>
#include <stdint.h>

#include "format/clock.h"

/* One window of `length_ns` in each `every_ns`. Zeroed, there are none. */
struct gp_light {
    uint64_t length_ns;
    uint64_t every_ns;
};

#define GP_DEFAULT_LIGHT ((struct gp_light){20 * GP_NS_PER_MS, 360 * GP_NS_PER_MS})

/* Whether there is a pause at `wall_ns` of CLOCK_REALTIME, and for how long at least. It depends on
 * nothing else, so all ranks are traced at once: in turns, each would hold up all the others. */
bool gp_light_pauses(struct gp_light light, uint64_t wall_ns, uint64_t *lasts_ns);

#endif
