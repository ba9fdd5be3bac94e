/* Scenes that print all they can see of the runtime, which must not change under gpuprof. */
#include <errno.h>

#include "user.h"

#define SHOW(call) printf("%s = %d\n", #call, call)

static void show_queue(cl_command_queue queue)
{
    cl_command_queue_properties bits = 0;
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
    printf("bits %d\n", (int)bits);
    cl_queue_properties list[8] = {0};
    size_t size = 99;
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf("%zu bytes: %d %d %d\n", size, (int)list[0], (int)list[1], (int)list[2]);
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, 1, &bits, NULL));

    cl_event event, gate = clCreateUserEvent(context, NULL);
    errno = EDOM;
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &event));
    printf("errno %d\n", errno);
    cl_uint references;
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    printf("references %u\n", references);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    cl_ulong end;
    SHOW(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    CHECK(clReleaseEvent(event));
}

void visible(const char *word)
{
    (void)word;
    static const cl_queue_properties lists[][3] = {
        {0},
        {CL_QUEUE_PROPERTIES, 0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE},
    };
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        cl_command_queue queues[] = {new_queue(lists[i][1]), clCreateCommandQueueWithProperties(
                                                                 context, device, lists[i], NULL)};
        for (int j = 0; j < 2; j++) {
            show_queue(queues[j]);
            CHECK(clReleaseCommandQueue(queues[j]));
        }
    }
    show_queue(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
}

/* OpenCL 1.0's way to turn profiling on and off. */
void switched(const char *word)
{
    (void)word;
    cl_command_queue queue = new_queue(0);
    for (int i = 0; i < 3; i++) {
        cl_command_queue_properties old;
        CHECK(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, i % 2, &old));
        printf("old %d\n", (int)old);
        show_queue(queue);
    }
}

/* Nothing here is enqueued. */
void refused(const char *word)
{
    (void)word;
    cl_command_queue queue = new_queue(0);
    cl_kernel add = new_kernel("add", buffer);
    size_t sizes[3] = {1, 1, 1};
    char host[8];
    cl_event untouched = (cl_event)host;
    SHOW(clEnqueueNDRangeKernel(queue, add, 1000000, NULL, sizes, NULL, 0, NULL, NULL));
    cl_kernel unset = clCreateKernel(built_program(), "add", NULL);
    SHOW(clEnqueueNDRangeKernel(queue, unset, 1, NULL, sizes, NULL, 0, NULL, &untouched));
    SHOW(clEnqueueNDRangeKernel(NULL, add, 1, NULL, sizes, NULL, 0, NULL, NULL));
    SHOW(clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL));
    SHOW(clEnqueueReadBuffer(queue, buffer, 1, BUFFER_SIZE, 8, host, 0, NULL, NULL));
    SHOW(clEnqueueReadBufferRect(queue, buffer, 1, sizes, sizes, NULL, 0, 0, 0, 0, host, 0, NULL,
                                 NULL));
    SHOW(clEnqueueReadImage(queue, buffer, 1, sizes, sizes, 0, 0, host, 0, NULL, NULL));
    SHOW(clEnqueueMarker(queue, NULL));
    SHOW(clWaitForEvents(0, NULL));
    SHOW(untouched == (cl_event)host);
    SHOW(!clEnqueueMapBuffer(queue, buffer, 1, CL_MAP_READ, BUFFER_SIZE, 8, 0, NULL, NULL, NULL));

    cl_int status;
    SHOW(!clCreateCommandQueue(context, device, 1 << 20, &status));
    SHOW(status);
    SHOW(!clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){7, 7, 0},
                                             &status));
    SHOW(status);
    SHOW(!clCreateKernel(built_program(), "absent", NULL));
}
