#include "user.h"

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_mem buffer;

void check(cl_int status, const char *file, int line)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s:%d: OpenCL error %d\n", file, line, status);
        exit(1);
    }
}

cl_command_queue new_queue(cl_command_queue_properties bits)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(context, device, bits, &status);
    CHECK(status);
    return queue;
}

cl_mem new_buffer(void)
{
    static int zeros[BUFFER_SIZE / sizeof(int)];
    cl_int status;
    cl_mem made = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BUFFER_SIZE, zeros, &status);
    CHECK(status);
    return made;
}

cl_device_id listed_device(cl_uint index)
{
    cl_device_id listed[2];
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, index + 1, listed, NULL));
    return listed[index];
}

void use_device(cl_device_id chosen)
{
    cl_int status;
    device = chosen;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    buffer = new_buffer();
}

cl_program built_program(void)
{
    static const char *source = "kernel void add(global int *n) { atomic_inc(n); }\n"
                                "kernel void spin(volatile global int *n) {\n"
                                "    for (n[0] = 1; !n[1];) {}\n"
                                "}\n";
    static cl_program program;
    if (!program) {
        cl_int status;
        program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
        CHECK(status);
        CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    }
    return program;
}

cl_kernel new_kernel(const char *name, cl_mem argument)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(built_program(), name, &status);
    CHECK(status);
    CHECK(clSetKernelArg(kernel, 0, sizeof argument, &argument));
    return kernel;
}

void launch(cl_command_queue queue, cl_kernel kernel, cl_event gate, cl_event *event)
{
    size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, gate != NULL,
                                 gate ? &gate : NULL, event));
}

cl_int state_of(cl_event event)
{
    cl_int state;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    return state;
}

/* PoCL's, whatever else this machine has. */
static void find_platform(void)
{
    cl_platform_id platforms[16];
    cl_uint count;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16; i++) {
        char name[256] = "";
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (!i || !strcmp(name, "Portable Computing Language"))
            platform = platforms[i];
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    find_platform();
    use_device(listed_device(0));
#define X(scene)                                \
    if (argc > 1 && !strcmp(argv[1], #scene)) { \
        scene(argc > 2 ? argv[2] : "");         \
        return 0;                               \
    }
    SCENES(X)
#undef X
    return 2;
}
