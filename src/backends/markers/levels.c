#include "backends/markers/levels.h"

#include "backends/markers/nvtx_abi.h"

enum {
    MAX_OPEN_DOMAINS = 32
};

/* Only domains with a range open take a place, so a program may have any number. */
static _Thread_local struct levels {
    unsigned count;
    unsigned untracked;
    struct open_domain {
        uint32_t domain;
        int depth;
    } open[MAX_OPEN_DOMAINS];
} thread_levels;

/* Hides the address from the compiler, which would ask the loader for it again at each use. */
static struct levels *own_levels(void)
{
    struct levels *levels = &thread_levels;
    __asm__("" : "+r"(levels));
    return levels;
}

static struct open_domain *find(struct levels *levels, uint32_t domain)
{
    for (unsigned i = 0; i < levels->count; i++)
        if (levels->open[i].domain == domain)
            return &levels->open[i];
    return NULL;
}

int gp_level_enter(uint32_t domain)
{
    struct levels *levels = own_levels();
    struct open_domain *open = find(levels, domain);
    if (open)
        return open->depth++;
    if (levels->untracked || levels->count == MAX_OPEN_DOMAINS) {
        levels->untracked++;
        return GP_NVTX_NO_PUSH_POP_TRACKING;
    }
    levels->open[levels->count++] = (struct open_domain){domain, 1};
    return 0;
}

int gp_level_leave(uint32_t domain)
{
    struct levels *levels = own_levels();
    struct open_domain *open = find(levels, domain);
    if (open) {
        int level = --open->depth;
        if (level == 0 && open != &levels->open[--levels->count])
            *open = levels->open[levels->count];
        return level;
    }
    if (!levels->untracked)
        return GP_NO_OPEN_RANGE;
    levels->untracked--;
    return GP_NVTX_NO_PUSH_POP_TRACKING;
}
