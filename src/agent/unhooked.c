/* A runtime without a hook never loads its back end, so only the agent can tell the user. */
#include <link.h>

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

static int find_loader_without_layers(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    if (!strstr(library->dlpi_name, "/libOpenCL") || mentions(library, "OPENCL_LAYERS"))
        return 0;
    *(const char **)path = library->dlpi_name;
    return 1;
}

void gp_report_unhooked_runtimes(void)
{
    /* A forked child may find the dynamic loader's lock taken; its parent will tell. */
    const char *path = NULL;
    if (gp_agent.first_pid == getpid() && gp_source_options("opencl") &&
        dl_iterate_phdr(find_loader_without_layers, &path))
        gp_notice(GP_NOTE, "opencl",
                  "%s supports no layers, so no OpenCL call through it is recorded; put the folder "
                  "of ocl-icd 2.3 or later first in LD_LIBRARY_PATH",
                  path);
}
