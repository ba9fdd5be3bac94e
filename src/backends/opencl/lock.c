/* Another thread may hold the lock during a fork, and a child must not report its parent's
 * commands. So both live in pages that the kernel wipes in a child, whatever made it. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "backends/opencl/parts.h"

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

static struct wiped {
    pthread_mutex_t lock;
    struct gp_cl_own own;
} * wiped;

struct gp_cl_own *gp_cl_own;

static void wipe(void)
{
    memset(wiped, 0, sizeof *wiped);
}

bool gp_cl_create_lock(void)
{
    wiped = mmap(NULL, sizeof *wiped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wiped == MAP_FAILED)
        return false;
    if (madvise(wiped, sizeof *wiped, MADV_WIPEONFORK)) /* a kernel before 4.14 */
        pthread_atfork(NULL, NULL, wipe);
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
