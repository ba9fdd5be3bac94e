/* A runtime without a hook never loads its back end, so only the agent can tell the user. */
#include <link.h>
#include <stdlib.h>

#include "agent/agent.h"

static bool mentions(const struct dl_phdr_info *library, const char *text)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((const void *)(library->dlpi_addr + segment->p_vaddr), segment->p_filesz, text,
                   strlen(text)))
            return true;
    }
    return false;
}

struct search {
    const char *name; /* the start of a library's file name */
    const char *hook;
    const char *path; /* of one that never mentions the hook */
};

static int find_unhooked(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (!strstr(library->dlpi_name, search->name) || mentions(library, search->hook))
        return 0;
    search->path = library->dlpi_name;
    return 1;
}

static const char *library_without(const char *name, const char *hook)
{
    struct search search = {name, hook, NULL};
    dl_iterate_phdr(find_unhooked, &search);
    return search.path;
}

static void report_opencl(void)
{
    const char *path = library_without("/libOpenCL", "OPENCL_LAYERS");
    if (path)
        gp_notice(GP_NOTE, "opencl",
                  "%s supports no layers, so no OpenCL call through it is recorded; put the folder "
                  "of ocl-icd 2.3 or later first in LD_LIBRARY_PATH",
                  path);
}

static void report_hsa(void)
{
    const char *path = library_without("/libhsa-runtime64", "HSA_AMD_TOOL_PRIORITY");
    const char *tools = getenv("HSA_TOOLS_LIB");
    if (path && !(tools && strstr(tools, "libgpuprof-hsa.so")))
        gp_notice(
            GP_NOTE, "hsa",
            "%s finds tools only through HSA_TOOLS_LIB, which the program has changed, so "
            "its AMD GPU work may not be recorded; keep that variable, or use ROCm 6 or later",
            path);
}

void gp_report_unhooked_runtimes(void)
{
    /* A forked child may find the dynamic loader's lock taken; its parent will tell. */
    if (gp_agent.first_pid != getpid())
        return;
    if (gp_source_options("opencl"))
        report_opencl();
    if (gp_source_options("hsa") || gp_source_options("hip"))
        report_hsa();
}
