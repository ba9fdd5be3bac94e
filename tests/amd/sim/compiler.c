/* HIP compiles its copy kernels for each GPU in each process, which is most of a short test's time.
 * This keeps what AMD's compiler, comgr, makes of the same input in the folder $KFDSIM_CACHE. */
#include "sim.h"

#include <amd_comgr/amd_comgr.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef amd_comgr_data_kind_t data_kind;

/* A file of the cache has this, and then the data. */
struct header {
    size_t kind, size;
    char name[256];
};

static void *real_dlsym(void *library, const char *name);

static void *in_comgr(const char *name)
{
    void *comgr = dlopen("libamd_comgr.so.2", RTLD_LAZY | RTLD_NOLOAD);
    if (!comgr)
        fatal("%s was called without comgr", name);
    return real_dlsym(comgr, name);
}

#define COMGR(name) ((__typeof__(&amd_comgr_##name))in_comgr("amd_comgr_" #name))

/* Adds the bytes that `getter` gives for its arguments to the hash. */
#define MIX(hash, getter, ...)                            \
    do {                                                  \
        size_t size = 0;                                  \
        COMGR(getter)(__VA_ARGS__, &size, NULL);          \
        uint64_t *words = calloc(size / 8 + 1, 8);        \
        COMGR(getter)(__VA_ARGS__, &size, (char *)words); \
        for (size_t w = 0; w <= size / 8; w++)            \
            hash = mixed(hash, words[w]);                 \
        free(words);                                      \
    } while (0)

static uint64_t mixed(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static uint64_t key_of(unsigned action, amd_comgr_action_info_t info, amd_comgr_data_set_t input)
{
    size_t major = 0, minor = 0, count = 0;
    amd_comgr_language_t language = 0;
    COMGR(get_version)(&major, &minor);
    COMGR(action_info_get_language)(info, &language);
    uint64_t hash = mixed(mixed(mixed(major, minor << 8), action), language);
    MIX(hash, action_info_get_isa_name, info);
    COMGR(action_info_get_option_list_count)(info, &count);
    for (size_t i = 0; i < count; i++)
        MIX(hash, action_info_get_option_list_item, info, i);
    for (data_kind kind = AMD_COMGR_DATA_KIND_SOURCE; kind <= AMD_COMGR_DATA_KIND_BYTES; kind++) {
        amd_comgr_data_t data;
        for (size_t i = 0; !COMGR(action_data_get_data)(input, kind, i, &data); i++) {
            MIX(hash, get_data_name, data);
            if (kind != AMD_COMGR_DATA_KIND_PRECOMPILED_HEADER) /* comgr's own, and large */
                MIX(hash, get_data, data);
            COMGR(release_data)(data);
        }
    }
    return hash;
}

static bool load(const char *path, amd_comgr_data_set_t result)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    struct header header;
    char *bytes = fread(&header, sizeof header, 1, file) ? malloc(header.size) : NULL;
    amd_comgr_data_t data;
    if (!bytes || !fread(bytes, header.size, 1, file) || COMGR(create_data)(header.kind, &data))
        fatal("cannot read %s", path);
    COMGR(set_data)(data, header.size, bytes);
    COMGR(set_data_name)(data, header.name);
    COMGR(data_set_add)(result, data);
    COMGR(release_data)(data);
    free(bytes);
    fclose(file);
    return true;
}

static void save(const char *path, amd_comgr_data_set_t result, data_kind kind)
{
    size_t count;
    amd_comgr_data_t data;
    if (COMGR(action_data_count)(result, kind, &count) || count != 1 ||
        COMGR(action_data_get_data)(result, kind, 0, &data))
        return;
    struct header header = {.kind = kind};
    size_t length = 0;
    COMGR(get_data_name)(data, &length, NULL);
    COMGR(get_data)(data, &header.size, NULL);
    char *bytes = malloc(header.size), draft[PATH_MAX + 16];
    snprintf(draft, sizeof draft, "%s.%d", path, gettid());
    FILE *file = length <= sizeof header.name ? fopen(draft, "we") : NULL;
    if (file) {
        COMGR(get_data_name)(data, &length, header.name);
        COMGR(get_data)(data, &header.size, bytes);
        bool is_whole =
            fwrite(&header, sizeof header, 1, file) && fwrite(bytes, header.size, 1, file);
        if (fclose(file) || !is_whole || rename(draft, path))
            unlink(draft);
    }
    free(bytes);
    COMGR(release_data)(data);
}

static data_kind product_of(amd_comgr_action_kind_t action)
{
    switch (action) {
    case AMD_COMGR_ACTION_COMPILE_SOURCE_TO_BC:
    case AMD_COMGR_ACTION_COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC:
    case AMD_COMGR_ACTION_LINK_BC_TO_BC:
        return AMD_COMGR_DATA_KIND_BC;
    case AMD_COMGR_ACTION_CODEGEN_BC_TO_RELOCATABLE:
        return AMD_COMGR_DATA_KIND_RELOCATABLE;
    case AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE:
        return AMD_COMGR_DATA_KIND_EXECUTABLE;
    default:
        return AMD_COMGR_DATA_KIND_UNDEF;
    }
}

EXPORT amd_comgr_status_t amd_comgr_do_action(amd_comgr_action_kind_t kind,
                                              amd_comgr_action_info_t info,
                                              amd_comgr_data_set_t input,
                                              amd_comgr_data_set_t result)
{
    const char *folder = getenv("KFDSIM_CACHE");
    if (!folder || !product_of(kind))
        return COMGR(do_action)(kind, info, input, result);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/comgr-%016lx", folder, key_of(kind, info, input));
    if (load(path, result))
        return AMD_COMGR_STATUS_SUCCESS;
    amd_comgr_status_t status = COMGR(do_action)(kind, info, input, result);
    if (status == AMD_COMGR_STATUS_SUCCESS)
        save(path, result, product_of(kind));
    return status;
}

/* dlsym goes by its caller's address, so it must be reached by jumps: see CMakeLists.txt. */
static void *real_dlsym(void *library, const char *name)
{
    static void *next;
    if (!LOAD(&next))
        STORE(&next, dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
    return ((__typeof__(&dlsym))LOAD(&next))(library, name);
}

/* Most releases of HIP look comgr's functions up. A sanitizer comes here before strcmp works. */
EXPORT void *dlsym(void *handle, const char *name)
{
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && !strcmp(name, "amd_comgr_do_action"))
        return amd_comgr_do_action;
    return real_dlsym(handle, name);
}
