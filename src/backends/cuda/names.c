/* Kernel names. A record points to CUPTI's copy of its name, which lasts until the process ends.
 * But CUPTI finds that copy by an address in the driver, so once a module has been unloaded, a new
 * kernel may get an old one's name. The launch's callback has the right one. */
#include <stdatomic.h>
#include <string.h>

#include "backends/cuda/parts.h"

#define EXPECTATION_LIMIT 256 /* launches under way at one time */
#define CONFIRMED 0

static struct gp_map defined_addresses;
static struct gp_map copies; /* name id -> our lasting copy of the text */
static _Atomic uint64_t expectations[EXPECTATION_LIMIT];

static uint64_t expectation(uint32_t launch, uint32_t name_id)
{
    return (uint64_t)launch << 32 | name_id;
}

void gp_cuda_expect_name(uint32_t launch, const char *name)
{
    uint32_t id = gp_name_id(name);
    if (id && (gp_map_get(&copies, id) || gp_map_put(&copies, id, (uintptr_t)strdup(name))))
        atomic_store(&expectations[launch % EXPECTATION_LIMIT], expectation(launch, id));
}

bool gp_cuda_name_was_right(uint32_t launch)
{
    return atomic_load(&expectations[launch % EXPECTATION_LIMIT]) == expectation(launch, CONFIRMED);
}

static const char *right_name(uint32_t launch, const char *name)
{
    _Atomic uint64_t *slot = &expectations[launch % EXPECTATION_LIMIT];
    uint64_t expected = atomic_load(slot);
    if (expected >> 32 != launch || (uint32_t)expected == CONFIRMED)
        return name;
    const char *copy = (const char *)(uintptr_t)gp_map_get(&copies, (uint32_t)expected);
    if (copy && (copy == name || strcmp(copy, name) != 0))
        return copy;
    atomic_compare_exchange_strong(slot, &expected, expectation(launch, CONFIRMED));
    return name;
}

bool gp_cuda_define_name(uint32_t launch, const char *volatile *field)
{
    const char *written = *field;
    if (!written)
        return false;
    const char *name = right_name(launch, written);
    if (!gp_map_get(&defined_addresses, (uintptr_t)name)) {
        gp_define_alias((uintptr_t)name, name);
        gp_map_put(&defined_addresses, (uintptr_t)name, 1);
    }
    if (name != written)
        *field = name;
    return true;
}
