/* Makes a ROCr that was built without the register hand over its tables like one built with it.
 * It must be the runtime's only OnLoad tool. With $STAND_IN_AMD_SLOTS, the table of AMD's
 * extensions seems to have that many. */
#include <string.h>

#include "register.h"

#define ROCR_1_14 11400

static uint32_t version(void)
{
    return ROCR_1_14;
}

static size_t shared_bytes(const struct hsa_table *a, const struct hsa_table *b)
{
    return (a->version.size < b->version.size ? a->version.size : b->version.size) - sizeof *a;
}

static struct hsa_table *resized(const struct hsa_table *real, size_t slots)
{
    struct hsa_table *copy = allocate_before_guard(hsa_table_size(slots));
    copy->version = real->version;
    copy->version.size = hsa_table_size(slots);
    for (size_t i = 0; i < slots; i++)
        copy->slots[i] = abort;
    memcpy(copy->slots, real->slots, shared_bytes(copy, real));
    return copy;
}

bool OnLoad(struct hsa_root_table *root)
{
    struct hsa_table *real = root->amd;
    size_t slots = setting("STAND_IN_AMD_SLOTS", 0);
    if (slots)
        root->amd = resized(real, slots);
    hand_over("hsa", version, root);
    memmove(real->slots, root->amd->slots, shared_bytes(real, root->amd));
    root->amd = real;
    return true;
}
