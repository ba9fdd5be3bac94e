/* Finds functions in other libraries: the back ends beside the agent, and those that it wraps. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "agent/agent.h"

void *gp_find_in_backend(const char *source, const char *name)
{
    int saved_errno = errno;
    Dl_info own;
    dladdr((void *)gp_find_wrapped, &own);
    const char *slash = strrchr(own.dli_fname, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibgpuprof-%s.so",
             slash ? (int)(slash + 1 - own.dli_fname) : 0, own.dli_fname, source);
    void *function = NULL;
    if (!access(path, F_OK)) { /* else it was not built, which `record` reports */
        void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        function = module ? dlsym(module, name) : NULL;
        if (!function)
            gp_notice(GP_MISSING, source, "%s; install gpuprof again", dlerror());
    }
    errno = saved_errno;
    return function;
}

/* Python loads its modules outside the global scope, where RTLD_NEXT does not look. */
void *gp_find_wrapped(const char *name, const void *caller)
{
    void *function = dlsym(RTLD_NEXT, name);
    Dl_info file, own;
    if (function || !dladdr(caller, &file))
        return function;
    void *library = dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    function = dlsym(library, name);
    dlclose(library);
    bool is_wrapper = function && dladdr(function, &file) &&
                      dladdr((void *)gp_find_wrapped, &own) && file.dli_fbase == own.dli_fbase;
    return is_wrapper ? NULL : function;
}
