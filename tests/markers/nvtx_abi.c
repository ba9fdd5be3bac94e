/* Compiles only if our account of NVTX agrees with NVIDIA's headers. */
#include <nvtx3/nvToolsExt.h>

#include "backends/markers/nvtx_abi.h"

#define X(module, name, slot, handler) _Static_assert(NVTX_CBID_##module##_##name == (slot), #name);
GP_NVTX_FUNCTIONS(X)
#undef X

#define X(name, value) _Static_assert(NVTX_##name == (value), #name);
GP_NVTX_CONSTANTS(X)
#undef X

#define SAME_PLACE(ours, our_member, theirs, their_member)                                     \
    _Static_assert(offsetof(ours, our_member) == offsetof(theirs, their_member) &&             \
                       sizeof(((ours *)0)->our_member) == sizeof(((theirs *)0)->their_member), \
                   #their_member)

SAME_PLACE(struct gp_nvtx_attributes, message_type, nvtxEventAttributes_t, messageType);
SAME_PLACE(struct gp_nvtx_attributes, message, nvtxEventAttributes_t, message);
SAME_PLACE(struct gp_nvtx_callbacks, size, NvtxExportTableCallbacks, struct_size);
SAME_PLACE(struct gp_nvtx_callbacks, get_slots, NvtxExportTableCallbacks, GetModuleFunctionTable);
