/* faults.h on OpenCL. */
#define CL_TARGET_OPENCL_VERSION 120
#include "faults.h"

#include <CL/cl.h>

#include "../../src/compat/roctx/include/roctracer/roctx.h"

#define TURNS_PER_US 500

static cl_context context;
static cl_command_queue queues[2];
static cl_kernel kernel;
static cl_mem on_device[2];
static cl_uint units;
static char on_host[BUFFER_SIZE];

static void check(cl_int status)
{
    if (status) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(1);
    }
}

static int set_up(void)
{
    static const char *source = "kernel void spin(global uint *out, int turns) {\n"
                                "    uint a = get_global_id(0);\n"
                                "    for (int i = 0; i < turns; i++) a = a * a + 12345;\n"
                                "    *out = a;\n"
                                "}\n";
    cl_platform_id platform;
    cl_device_id device;
    go_first(1); /* the device's threads inherit it */
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    go_first(0);
    check(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "spin", NULL);
    for (int i = 0; i < 2; i++) {
        queues[i] = clCreateCommandQueue(context, device, 0, NULL);
        on_device[i] = clCreateBuffer(context, 0, BUFFER_SIZE, NULL, NULL);
    }
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &on_device[0]));
    go_first(2);
    return 1;
}

static void push(const char *range)
{
    roctxRangePushA(range);
}

static void pop(void)
{
    roctxRangePop();
}

static void launch(int microseconds, bool in_one_group)
{
    size_t one = 1, groups = in_one_group ? 1 : units;
    int turns = TURNS_PER_US * microseconds * (int)(units / groups);
    check(clSetKernelArg(kernel, 1, sizeof turns, &turns));
    check(clEnqueueNDRangeKernel(queues[MAIN], kernel, 1, NULL, &groups, &one, 0, NULL, NULL));
}

static void launch_in_batch(int count, int microseconds)
{
    launch(count * microseconds, false);
}

static void upload(enum stream stream, size_t bytes, bool is_pinned)
{
    (void)is_pinned;
    check(clEnqueueWriteBuffer(queues[stream], on_device[1], CL_FALSE, 0, bytes, on_host, 0, NULL,
                               NULL));
}

static void hold_until_now_in(enum stream held, enum stream other)
{
    cl_event now;
    check(clEnqueueMarkerWithWaitList(queues[other], 0, NULL, &now));
    check(clEnqueueBarrierWithWaitList(queues[held], 1, &now, NULL));
    clReleaseEvent(now);
}

static void wait_for_device(void)
{
    check(clFinish(queues[MAIN]));
}

static void *allocate(void)
{
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BUFFER_SIZE / 2, on_host, NULL);
}

static void release(void *memory)
{
    check(clReleaseMemObject(memory));
}
