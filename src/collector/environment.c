#include "collector/environment.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/memory.h"
#include "support/message.h"

enum hook_form {
    ONE_TOOL,
    COLON_LIST,
    WORD_LIST /* between spaces, with backslashes as in a shell */
};

/* How each source's runtime finds a tool. */
static const struct {
    const char *source;
    const char *variable;
    enum hook_form form;
    const char *entered_by; /* the source whose module is the tool, if it is another */
} hooks[] = {
    {"markers", "NVTX_INJECTION64_PATH", ONE_TOOL, NULL},
    {"opencl", "OPENCL_LAYERS", COLON_LIST, NULL},
    {"cuda", "CUDA_INJECTION64_PATH", ONE_TOOL, NULL},
    {"hsa", "HSA_TOOLS_LIB", WORD_LIST, NULL},
    {"hip", "HSA_TOOLS_LIB", WORD_LIST, "hsa"},
};

char *gp_installed_path(const char *name)
{
    char *prefix = realpath("/proc/self/exe", NULL);
    if (!prefix)
        gp_fatal("cannot find this installation through /proc/self/exe: %s", strerror(errno));
    for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = 0;
    char *path = gp_format("%s/lib/gpuprof/%s", prefix, name);
    free(prefix);
    return path;
}

char *gp_module_path(const char *source)
{
    char *name = gp_format("libgpuprof-%s.so", source);
    char *path = gp_installed_path(name);
    free(name);
    return path;
}

/* To a variable whose entries lie between separators, unless it has that one. */
static void add_entry(const char *variable, const char *entry, char separator, bool goes_first)
{
    const char *old = getenv(variable);
    char *list = gp_format("%c%s%c", separator, old ? old : "", separator);
    char *sought = gp_format("%c%s%c", separator, entry, separator);
    char *joined = !old || !*old ? gp_format("%s", entry)
                   : goes_first  ? gp_format("%s%c%s", entry, separator, old)
                                 : gp_format("%s%c%s", old, separator, entry);
    if (!strstr(list, sought))
        setenv(variable, joined, true);
    free(list);
    free(sought);
    free(joined);
}

static void append_entry(const char *variable, const char *entry)
{
    add_entry(variable, entry, ':', false);
}

/* The first of ROCr's tools is nearest to the device, and sees the signals that get its times. */
static void prepend_word(const char *variable, const char *text)
{
    struct gp_bytes word = {0};
    for (; *text; text++)
        gp_bytes_print(&word, "%s%c", strchr(" \"\\", *text) ? "\\" : "", *text);
    add_entry(variable, (const char *)word.items, ' ', true);
    free(word.items);
}

static char *why_unusable(const char *path)
{
    if (access(path, R_OK))
        return gp_format("%s: %s; build or install gpuprof again, and see which back ends the "
                         "configure step lists",
                         path, strerror(errno));
    if (strchr(path, ':'))
        return gp_format("the loader cannot take a path with a colon, as in %s; move gpuprof",
                         path);
    return NULL;
}

char *gp_hook_source(const char *source)
{
    char *path = gp_module_path(source);
    char *problem = why_unusable(path);
    for (size_t i = 0; !problem && i < GP_COUNT_OF(hooks); i++) {
        if (strcmp(hooks[i].source, source) != 0)
            continue;
        const char *taken = getenv(hooks[i].variable);
        if (hooks[i].entered_by) {
            free(path);
            path = gp_module_path(hooks[i].entered_by);
        }
        if (hooks[i].form == COLON_LIST)
            append_entry(hooks[i].variable, path);
        else if (hooks[i].form == WORD_LIST)
            prepend_word(hooks[i].variable, path);
        else if (taken && *taken && !strstr(taken, strrchr(path, '/')))
            problem = gp_format("another tool holds the only hook: %s is %s; run gpuprof outside "
                                "that tool, or unset the variable",
                                hooks[i].variable, taken);
        else
            setenv(hooks[i].variable, path, true);
    }
    /* The newest HIP would keep its packets in device memory, where they cannot be intercepted. */
    if (!problem && (!strcmp(source, "hsa") || !strcmp(source, "hip")))
        setenv("DEBUG_CLR_AQL_DEV_QUEUE", "0", false);
    free(path);
    return problem;
}

static char *preload(const char *name)
{
    char *path = gp_installed_path(name);
    char *problem = why_unusable(path);
    const char *entry = path;
    if (!problem && strchr(path, ' ')) { /* LD_PRELOAD splits at spaces; LD_LIBRARY_PATH does not */
        char *slash = strrchr(path, '/');
        *slash = 0;
        append_entry("LD_LIBRARY_PATH", path);
        entry = slash + 1;
    }
    if (!problem)
        append_entry("LD_PRELOAD", entry);
    free(path);
    return problem;
}

char *gp_hook_agent(bool with_roctx)
{
    /* Otherwise a program built with AddressSanitizer refuses to start after any preload. */
    append_entry("ASAN_OPTIONS", "verify_asan_link_order=0");
    char *problem = preload("libgpuprof.so");
    return problem || !with_roctx ? problem : preload("rocm/lib/libroctx64.so.4");
}
