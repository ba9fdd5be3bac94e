/* The ways in that need no variable but LD_PRELOAD. This file is part of the agent. */
#include "agent/agent.h"

#define REGISTER_FOUND_NO_TOOLS 1

GP_EXPORT int rocprofiler_register_library_api_table(const char *name, void *import,
                                                     uint32_t version, void **tables,
                                                     uint64_t count, void *id);

typedef int table_taker(const char *name, uint64_t version, uint64_t instance, void **tables,
                        uint64_t count);

static table_taker *load_back_end(void)
{
    if (!gp_source_options("hsa") && !gp_source_options("hip"))
        return NULL;
    return gp_find_in_backend("hsa", "rocprofiler_set_api_table");
}

/* ROCr finds a loaded tool by itself. It is not preloaded, since its OnLoad would then replace any
 * function of that name in the program. */
__attribute__((constructor)) static void load_before_the_runtime_starts(void)
{
    load_back_end();
}

/* The tables are taken on their way to the register. Having it find us as its profiler would shut
 * out rocprofiler-sdk and every OnLoad tool, and abort any child that cannot load us. */
int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version,
                                           void **tables, uint64_t count, void *id)
{
    table_taker *take = load_back_end();
    if (take)
        take(name, version, 0, tables, count);
    __typeof__(rocprofiler_register_library_api_table) *real =
        gp_find_wrapped(__func__, __builtin_return_address(0));
    return real ? real(name, import, version, tables, count, id) : REGISTER_FOUND_NO_TOOLS;
}
