/* Heat spreads over a plate whose edges are joined. One queue steps the simulation; a second one
 * sums and downloads snapshots meanwhile. rocTX ranges name the phases.
 *
 *     gpuprof record -- opencl-demo */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <roctracer/roctx.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 512,
    FRAMES = 20,
    STEPS_PER_FRAME = 40
};

static const char *source =
    "kernel void diffuse(global const float *old, global float *next) {\n"
    "    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);\n"
    "    int wrap = side - 1;\n"
    "    float around = old[y * side + ((x - 1) & wrap)] + old[y * side + ((x + 1) & wrap)] +\n"
    "                   old[((y - 1) & wrap) * side + x] + old[((y + 1) & wrap) * side + x];\n"
    "    next[y * side + x] = 0.5f * old[y * side + x] + 0.125f * around;\n"
    "}\n"
    "kernel void sum_rows(global const float *plate, global float *sums) {\n"
    "    int y = get_global_id(0), side = get_global_size(0);\n"
    "    for (int x = 0; x < side; x++)\n"
    "        sums[y] += plate[y * side + x];\n"
    "}\n"
    "kernel void shade(global const float *plate, global uchar *picture) {\n"
    "    size_t i = get_global_id(0);\n"
    "    picture[i] = convert_uchar_sat(255 * sqrt(plate[i] / 100));\n"
    "}\n";

static float temperatures[SIDE * SIDE], row_sums[SIDE];
static unsigned char pixels[SIDE * SIDE];

static cl_context context;
static cl_program program;
static cl_command_queue simulation, output;
static cl_kernel diffuse, sum_rows, shade;
static cl_mem plates[2], snapshot, sums, picture;

#define CHECK(status) check(status, __LINE__)

static void check(cl_int status, int line)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "opencl-demo: OpenCL error %d at line %d\n", status, line);
        exit(1);
    }
}

static cl_device_id first_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; i++) {
        cl_device_id device;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS)
            return device;
    }
    fputs("opencl-demo: there is no OpenCL device; `gpuprof doctor` says why\n", stderr);
    exit(1);
}

static cl_command_queue new_queue(cl_device_id device)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);
    return queue;
}

static cl_kernel new_kernel(const char *name)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    CHECK(status);
    return kernel;
}

static cl_mem new_buffer(size_t size)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
    CHECK(status);
    return buffer;
}

static void set_up(void)
{
    cl_int status;
    cl_device_id device = first_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    simulation = new_queue(device);
    output = new_queue(device);

    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    diffuse = new_kernel("diffuse");
    sum_rows = new_kernel("sum_rows");
    shade = new_kernel("shade");

    plates[0] = new_buffer(sizeof temperatures);
    plates[1] = new_buffer(sizeof temperatures);
    snapshot = new_buffer(sizeof temperatures);
    sums = new_buffer(sizeof row_sums);
    picture = new_buffer(sizeof pixels);
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_mem from, cl_mem to,
                   cl_uint dimensions, size_t extent)
{
    CHECK(clSetKernelArg(kernel, 0, sizeof from, &from));
    CHECK(clSetKernelArg(kernel, 1, sizeof to, &to));
    size_t grid[] = {extent, extent};
    CHECK(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, grid, NULL, 0, NULL, NULL));
}

/* A hot square in a lukewarm plate. Returns the heat in it. */
static double upload(void)
{
    double heat = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            temperatures[y * SIDE + x] = x < SIDE / 4 && y < SIDE / 4 ? 100 : 20;
            heat += temperatures[y * SIDE + x];
        }
    CHECK(clEnqueueWriteBuffer(simulation, plates[0], CL_TRUE, 0, sizeof temperatures, temperatures,
                               0, NULL, NULL));
    return heat;
}

static void simulate(void)
{
    for (int step = 0; step < STEPS_PER_FRAME; step++)
        launch(simulation, diffuse, plates[step % 2], plates[1 - step % 2], 2, SIDE);
    CHECK(clFlush(simulation));
}

static void take_snapshot(void)
{
    CHECK(clFinish(output)); /* it may still be reading the last one */
    cl_event copied;
    CHECK(clEnqueueCopyBuffer(simulation, plates[0], snapshot, 0, 0, sizeof temperatures, 0, NULL,
                              &copied));
    CHECK(clFlush(simulation));
    float zero = 0;
    CHECK(clEnqueueFillBuffer(output, sums, &zero, sizeof zero, 0, sizeof row_sums, 1, &copied,
                              NULL));
    CHECK(clReleaseEvent(copied));
    launch(output, sum_rows, snapshot, sums, 1, SIDE);
    launch(output, shade, snapshot, picture, 1, sizeof pixels);
    CHECK(clEnqueueReadBuffer(output, sums, CL_FALSE, 0, sizeof row_sums, row_sums, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(output, picture, CL_FALSE, 0, sizeof pixels, pixels, 0, NULL, NULL));
    CHECK(clFlush(output));
}

int main(void)
{
    roctxRangePush("set up");
    set_up();
    double heat_before = upload();
    roctxRangePop();

    for (int frame = 0; frame < FRAMES; frame++) {
        roctxRangePush("frame");
        roctxRangePush("simulate");
        simulate();
        roctxRangePop();
        roctxRangePush("snapshot");
        take_snapshot();
        roctxRangePop();
        roctxRangePop();
    }
    CHECK(clFinish(output));

    /* Heat is conserved, and the corner of the square has cooled. */
    double heat = 0;
    for (int y = 0; y < SIDE; y++)
        heat += row_sums[y];
    int right = heat > 0.999 * heat_before && heat < 1.001 * heat_before && pixels[0] < 200;
    printf("%d steps on a %d x %d plate kept %.2f%% of its heat: %s\n", FRAMES * STEPS_PER_FRAME,
           SIDE, SIDE, 100 * heat / heat_before, right ? "correct" : "WRONG");
    return !right;
}
