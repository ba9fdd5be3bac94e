/* A stand-in for rocprofiler-register, which no distribution that the tests use has. It looks for
 * the profiler where the real one does: among the loaded libraries, then in the named one. */
#include <dlfcn.h>

#include "register.h"

enum register_status rocprofiler_register_library_api_table(const char *name,
                                                            uint32_t (*import)(void),
                                                            uint32_t version, void **tables,
                                                            uint64_t count, uint64_t *id)
{
    static uint64_t registrations;
    REQUIRE(import() == version);
    *id = ++registrations;

    const char *library = getenv("ROCPROFILER_REGISTER_LIBRARY");
    if (!library && !dlsym(RTLD_DEFAULT, "rocprofiler_configure"))
        return REGISTER_NO_TOOLS;
    __typeof__(rocprofiler_set_api_table) *take = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
    void *profiler = !take && library ? dlopen(library, RTLD_LAZY | RTLD_GLOBAL) : NULL;
    if (profiler)
        take = dlsym(profiler, "rocprofiler_set_api_table");
    REQUIRE(take && take(name, version, 0, tables, count) == 0);
    return REGISTER_SUCCESS;
}
