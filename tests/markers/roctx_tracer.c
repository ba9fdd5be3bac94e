/* Hooks rocTX as AMD's roctracer does, and prints the callbacks. */
#include <dlfcn.h>
#include <roctracer/roctx.h>
#include <stdio.h>

struct data {
    const char *message;
    uint64_t id;
};

typedef int callback(uint32_t domain, uint32_t operation, void *data);

static int print(uint32_t domain, uint32_t operation, void *pointer)
{
    const struct data *data = pointer;
    printf("%u %u %s %lu\n", domain, operation, data->message ? data->message : "-", data->id);
    return 0;
}

int main(void)
{
    void *library = dlopen("libroctx64.so.4", RTLD_LAZY | RTLD_NOLOAD);
    void (*hook)(callback *) = dlvsym(library, "roctxRegisterTracerCallback", "ROCTX_4.1");
    printf("version %u.%u\n", roctx_version_major(), roctx_version_minor());
    roctxMark("before");
    hook(print);
    roctxMark("mark");
    roctxRangePush("push");
    roctxRangePop();
    roctxRangePop();
    roctxRangeStop(roctxRangeStart("start"));
    hook(NULL);
    roctxMark("after");
    return 0;
}
