/* steady.h on OpenCL. */
#define CL_TARGET_OPENCL_VERSION 120
#include "steady.h"

#include <CL/cl.h>

#include "../windows/switches.h"

static cl_command_queue queue;
static cl_kernel kernels[HUGE_OFTEN + 1];
static cl_mem buffer;

static void launch(enum kernel kernel)
{
    if (clEnqueueNDRangeKernel(queue, kernels[kernel], 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL,
                               NULL))
        exit(1);
}

static void fill_and_wait(void)
{
    if (clEnqueueFillBuffer(queue, buffer, &(char){0}, 1, 0, FILL_BYTES, 0, NULL, NULL) ||
        clFinish(queue))
        exit(1);
}

static void switch_recording(int is_on)
{
    (is_on ? roctracer_start : roctracer_stop)();
}

int main(int argc, char **argv)
{
    (void)argc;
    const char *source = "kernel void often(void) {} kernel void seldom(void) {}"
                         "kernel void once(void) {}";
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    kernels[OFTEN] = kernels[HUGE_OFTEN] = clCreateKernel(program, "often", NULL);
    kernels[SELDOM] = clCreateKernel(program, "seldom", NULL);
    kernels[ONCE] = clCreateKernel(program, "once", NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, FILL_BYTES, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    return obey_all(argv);
}
