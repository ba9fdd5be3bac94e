/* How deep the calling thread is in each NVTX domain: what push and pop return. */
#ifndef GP_BACKENDS_MARKERS_LEVELS_H
#define GP_BACKENDS_MARKERS_LEVELS_H

#include <stdint.h>

#define GP_NO_OPEN_RANGE (-1)

/* Both return the level of the range, or GP_NVTX_NO_PUSH_POP_TRACKING while the thread has ranges
 * open in too many domains. */
int gp_level_enter(uint32_t domain);
int gp_level_leave(uint32_t domain); /* or GP_NO_OPEN_RANGE */

#endif
