/* The interfaces on the two sides of rocprofiler-register. */
#ifndef GP_TEST_AMD_REGISTER_H
#define GP_TEST_AMD_REGISTER_H

#include <sys/mman.h>
#include <unistd.h>

#include "tables.h"

enum register_status {
    REGISTER_SUCCESS,
    REGISTER_NO_TOOLS
};

/* A runtime calls it. `version` is major * 10000 + minor * 100 + patch. */
enum register_status rocprofiler_register_library_api_table(const char *name,
                                                            uint32_t (*import)(void),
                                                            uint32_t version, void **tables,
                                                            uint64_t count, uint64_t *id);

/* The profiler has it. */
int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count);

/* ---- For the stand-in runtimes ---- */

/* Prints the outcome, which shows whether the call reached the register. */
static inline void hand_over(const char *name, uint32_t (*version)(void), void *table)
{
    uint64_t id = 0;
    enum register_status status =
        rocprofiler_register_library_api_table(name, version, version(), &table, 1, &id);
    printf("registered name=%s status=%d id=%lu\n", name, status, id);
}

static inline uint32_t setting(const char *variable, uint32_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 10) : otherwise;
}

/* Reading or writing past its end is a crash. */
static inline void *allocate_before_guard(size_t size)
{
    size_t page = sysconf(_SC_PAGESIZE), usable = (size + page - 1) / page * page;
    char *pages = mmap(NULL, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages, usable, PROT_READ | PROT_WRITE) == 0);
    return pages + usable - size;
}

#endif
