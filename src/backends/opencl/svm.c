/* A copy between plain addresses has a direction only if the allocations behind them are known. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "backends/opencl/parts.h"

struct extent {
    uintptr_t begin;
    uintptr_t end;
};

/* Extents that overlap are equal. */
static int compare(const void *first, const void *second)
{
    const struct extent *a = first, *b = second;
    return (a->begin >= b->end) - (a->end <= b->begin);
}

static struct extent *find(struct extent sought)
{
    struct extent **node = tfind(&sought, &gp_cl_own->svm_tree, compare);
    return node ? *node : NULL;
}

static struct extent byte_at(const void *address)
{
    return (struct extent){(uintptr_t)address, (uintptr_t)address + 1};
}

static void remove_overlapping(struct extent extent)
{
    for (struct extent *found; (found = find(extent)); free(found))
        tdelete(found, &gp_cl_own->svm_tree, compare);
}

void gp_cl_note_svm(const void *address, size_t size)
{
    if (!address || !size)
        return;
    int saved_errno = errno;
    struct extent *extent = malloc(sizeof *extent);
    if (extent) {
        *extent = (struct extent){(uintptr_t)address, (uintptr_t)address + size};
        gp_cl_lock();
        remove_overlapping(*extent); /* what went with its context was never freed */
        if (!tsearch(extent, &gp_cl_own->svm_tree, compare))
            free(extent);
        gp_cl_unlock();
    }
    errno = saved_errno; // NOLINT(clang-analyzer-unix.Malloc): the tree holds it
}

void gp_cl_forget_svm(void *const *addresses, size_t count)
{
    int saved_errno = errno;
    gp_cl_lock();
    for (size_t i = 0; addresses && i < count; i++)
        remove_overlapping(byte_at(addresses[i]));
    gp_cl_unlock();
    errno = saved_errno;
}

enum gp_copy_kind gp_cl_svm_copy_kind(const void *target, const void *source)
{
    gp_cl_lock();
    bool to_device = find(byte_at(target)), from_device = find(byte_at(source));
    gp_cl_unlock();
    if (from_device)
        return to_device ? GP_COPY_DEVICE_TO_DEVICE : GP_COPY_DEVICE_TO_HOST;
    return to_device ? GP_COPY_HOST_TO_DEVICE : GP_COPY_HOST_TO_HOST;
}
