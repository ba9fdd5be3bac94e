// faults.h on CUDA, or on HIP.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define API(name) hip##name
#define cudaMallocHost hipHostMalloc
#define cudaDevAttrMultiProcessorCount hipDeviceAttributeMultiprocessorCount
// The simulated driver runs no kernel: its time follows its grid.
#define GROUPS(microseconds) (10 * (microseconds))
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop()
#define LOOPS 1
#else
#include <nvtx3/nvToolsExt.h>
#define API(name) cuda##name
#define GROUPS(microseconds) units
#define LOOPS 5
#endif

#include "faults.h"

static int units;
static void *on_device, *pinned, *pageable;
static API(Stream_t) streams[2];
static API(Event_t) marks[2];

static void check(API(Error_t) error)
{
    if (error) {
        fprintf(stderr, "%s\n", API(GetErrorString)(error));
        exit(1);
    }
}

extern "C" __global__ void spin(long long cycles)
{
    for (long long begin = clock64(); clock64() - begin < cycles;)
        ;
}

static int set_up()
{
    check(API(DeviceGetAttribute)(&units, cudaDevAttrMultiProcessorCount, 0));
    check(cudaMallocHost(&pinned, BUFFER_SIZE));
    pageable = memset(malloc(BUFFER_SIZE), 1, BUFFER_SIZE);
    on_device = allocate();
#ifdef __HIP__
    go_first(1); // for the threads of the simulated queues
#endif
    for (int i = 0; i < 2; i++) {
        check(API(StreamCreateWithFlags)(&streams[i], API(StreamNonBlocking)));
        check(API(EventCreateWithFlags)(&marks[i], API(EventDisableTiming)));
    }
    return LOOPS;
}

static void push(const char *range)
{
    nvtxRangePushA(range);
}

static void pop()
{
    nvtxRangePop();
}

static void launch(int microseconds, bool in_one_group)
{
    long long cycles = 1800LL * microseconds * (in_one_group ? units : 1);
    spin<<<in_one_group ? 1 : GROUPS(microseconds), 64, 0, streams[MAIN]>>>(cycles);
}

static void launch_in_batch(int count, int microseconds)
{
    static API(GraphExec_t) executable;
    if (!executable) {
        API(Graph_t) graph;
        check(API(StreamBeginCapture)(streams[MAIN], API(StreamCaptureModeGlobal)));
        for (int i = 0; i < count; i++)
            launch(microseconds, false);
        check(API(StreamEndCapture)(streams[MAIN], &graph));
        check(API(GraphInstantiateWithFlags)(&executable, graph, 0));
    }
    check(API(GraphLaunch)(executable, streams[MAIN]));
}

static void upload(enum stream stream, size_t bytes, bool is_pinned)
{
    check(API(MemcpyAsync)(on_device, is_pinned ? pinned : pageable, bytes, API(MemcpyHostToDevice),
                           streams[stream]));
}

static void hold_until_now_in(enum stream held, enum stream other)
{
    check(API(EventRecord)(marks[other], streams[other]));
    check(API(StreamWaitEvent)(streams[held], marks[other], 0));
}

static void wait_for_device()
{
    check(API(DeviceSynchronize)());
}

static void *allocate()
{
    void *memory;
    check(API(Malloc)(&memory, BUFFER_SIZE));
    return memory;
}

static void release(void *memory)
{
    check(API(Free)(memory));
}
