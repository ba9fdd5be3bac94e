#include "nvtx_library.h"

#include <nvtx3/nvToolsExt.h>

int library_push(const char *domain, const char *text)
{
    nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                        .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                        .message.ascii = text};
    return nvtxDomainRangePushEx(nvtxDomainCreateA(domain), &attributes);
}

int library_pop(const char *domain)
{
    return nvtxDomainRangePop(nvtxDomainCreateA(domain));
}
