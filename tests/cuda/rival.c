/* A library that is linked to CUPTI and asks for it, as PyTorch's does. */
#include <cupti.h>

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

int ask(void)
{
    CUpti_SubscriberHandle handle;
    return cuptiSubscribe(&handle, ignore, NULL);
}
