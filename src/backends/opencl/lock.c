/* Another thread may hold the lock during a fork, and a child must not report its parent's
 * commands. So both live in pages that a child finds zeroed. */
#include <pthread.h>

#include "backends/opencl/parts.h"

static struct wiped {
    pthread_mutex_t lock;
    struct gp_cl_own own;
} * wiped;

struct gp_cl_own *gp_cl_own;

bool gp_cl_create_lock(void)
{
    if (!(wiped = gp_map_own_pages(sizeof *wiped)))
        return false;
    gp_cl_own = &wiped->own;
    return true;
}

void gp_cl_lock(void)
{
    pthread_mutex_lock(&wiped->lock);
}

void gp_cl_unlock(void)
{
    pthread_mutex_unlock(&wiped->lock);
}
