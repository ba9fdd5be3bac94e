// CUDA programs whose work is known: `scenes NAME [ARGUMENT]`. What only the program can know, it
// prints as lines of JSON.
#include <cuda.h>
#include <cuda_runtime.h>
#include <cupti.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

#define REQUIRE(call)                                                                 \
    do {                                                                              \
        if (int status = (call)) {                                                    \
            std::fprintf(stderr, "line %d: %s: error %d\n", __LINE__, #call, status); \
            std::exit(1);                                                             \
        }                                                                             \
    } while (0)

constexpr uint64_t millisecond = 1000000;

__global__ void empty()
{
}

__global__ void through_driver()
{
}

__global__ void in_graph()
{
}

__global__ void fault()
{
    __trap();
}

template <typename T> __global__ void scale(T *values, T factor)
{
    values[threadIdx.x] *= factor;
}

__device__ uint64_t device_ns()
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__global__ void spin(uint64_t least_ns, uint64_t *took_ns)
{
    uint64_t begin = device_ns();
    uint64_t took = 0;
    while (took < least_ns)
        took = device_ns() - begin;
    if (took_ns)
        *took_ns = took;
}

namespace
{

// It prints itself, so that a capture of the scene holds its ranges.
struct Range {
    explicit Range(const char *name)
    {
        std::printf("{\"push\": \"%s\"}\n", name);
        nvtxRangePushA(name);
    }
    ~Range()
    {
        nvtxRangePop();
        std::puts("{\"pop\": true}");
    }
};

void launch(int count)
{
    for (int i = 0; i < count; i++)
        empty<<<1, 1>>>();
    REQUIRE(cudaGetLastError());
}

void launch_and_wait(int count)
{
    launch(count);
    REQUIRE(cudaDeviceSynchronize());
}

void replay_graph(cudaStream_t stream, char *device, char *pinned)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REQUIRE(cudaMemsetAsync(device, 1, 1 << 19, stream));
    for (int blocks = 1; blocks <= 3; blocks++)
        in_graph<<<blocks, 1, 0, stream>>>();
    REQUIRE(cudaMemcpyAsync(pinned, device, 1 << 18, cudaMemcpyDeviceToHost, stream));
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    REQUIRE(cudaGraphInstantiate(&executable, graph, 0));
    for (const char *name : {"first replay", "second replay"}) {
        Range range(name);
        REQUIRE(cudaGraphLaunch(executable, stream));
    }
    REQUIRE(cudaStreamSynchronize(stream));
}

// A little of every kind of work. test_tour.py lists it.
void tour(const std::string &)
{
    constexpr size_t size = 1 << 20;
    char *device, *pinned;
    uint64_t *took_ns;
    std::vector<char> pageable(size);
    cudaStream_t streams[2];
    REQUIRE(cudaMalloc(&device, 2 * size));
    REQUIRE(cudaMallocHost(&pinned, size));
    REQUIRE(cudaMallocHost(&took_ns, 2 * sizeof *took_ns));
    for (cudaStream_t &stream : streams)
        REQUIRE(cudaStreamCreate(&stream));
    {
        Range range("upload");
        REQUIRE(cudaMemcpy(device, pageable.data(), size, cudaMemcpyHostToDevice));
        REQUIRE(cudaMemcpyAsync(device, pinned, 4096, cudaMemcpyHostToDevice, streams[0]));
        REQUIRE(cudaMemset(device, 0, 12288));
    }
    {
        Range outer("compute");
        {
            Range inner("inner");
            scale<<<dim3(4, 3, 2), dim3(32, 2, 1), 512>>>(reinterpret_cast<float *>(device), 2.0F);
        }
        CUfunction function;
        REQUIRE(cudaGetFuncBySymbol(&function, reinterpret_cast<void *>(through_driver)));
        REQUIRE(cuLaunchKernel(function, 5, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr));
    }
    REQUIRE(cudaMemcpy(device + size, device, size / 2, cudaMemcpyDeviceToDevice));
    empty<<<1, 4096>>>(); // too many threads
    std::printf("{\"refused\": %d}\n", cudaGetLastError());
    replay_graph(streams[0], device, pinned);

    for (int i = 0; i < 2; i++)
        spin<<<1, 1, 0, streams[i]>>>((3 + i) * millisecond, &took_ns[i]);
    REQUIRE(cudaDeviceSynchronize());
    std::printf("{\"spin_ns\": [%lu, %lu]}\n", took_ns[0], took_ns[1]);
    REQUIRE(cudaMemcpy(pageable.data(), device, 1000, cudaMemcpyDeviceToHost));
    REQUIRE(cudaFree(device));
}

// Waits to be killed, with 5,000 kernels finished and one running.
void hang(const std::string &how)
{
    spin<<<1, 1>>>(0, nullptr); // loading a kernel waits for the device, so do it first
    launch(4999);
    if (how == "synchronized")
        REQUIRE(cudaDeviceSynchronize());
    Range range("stuck");
    spin<<<1, 1>>>(30000 * millisecond, nullptr);
    if (how != "synchronized")
        usleep(1000000);
    std::printf("{\"pid\": %d}\n", getpid());
    REQUIRE(cudaDeviceSynchronize());
}

void end(const std::string &how)
{
    launch(100);
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady) // a wait would prompt a flush
        continue;
    if (how == "_exit")
        _exit(0);
    if (how == "exec")
        execlp("true", "true", nullptr);
    if (how == "reset")
        REQUIRE(cudaDeviceReset());
    if (how == "fork") {
        if (fork() == 0)
            std::exit(0);
        wait(nullptr);
    }
    if (how == "atexit")
        std::atexit([] { launch_and_wait(1); });
    else
        launch_and_wait(how == "exit" ? 0 : 1);
}

void abandon(const std::string &how)
{
    launch_and_wait(100);
    if (how == "fault") {
        fault<<<1, 1>>>();
        std::printf("{\"error\": %d}\n", cudaDeviceSynchronize());
    } else {
        spin<<<1, 1>>>(300 * millisecond, nullptr);
    }
}

// Each kernel's name dies with its module, and its memory may go to the next.
void modules(const std::string &)
{
    for (int i = 0; i < 40; i++) {
        if (i % 20 == 0) {
            REQUIRE(cudaDeviceReset());
            REQUIRE(cudaFree(nullptr));
        }
        std::string name = "module_" + std::to_string(i);
        std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry " + name +
                          "() { ret; }";
        CUmodule module;
        CUfunction function;
        REQUIRE(cuModuleLoadData(&module, ptx.c_str()));
        REQUIRE(cuModuleGetFunction(&function, module, name.c_str()));
        for (int time = 0; time < 3; time++)
            REQUIRE(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
        REQUIRE(cuCtxSynchronize());
        REQUIRE(cuModuleUnload(module));
    }
}

void print_peak_memory()
{
    FILE *status = std::fopen("/proc/self/status", "r");
    char line[256];
    long kib;
    while (std::fgets(line, sizeof line, status))
        if (std::sscanf(line, "VmHWM: %ld", &kib) == 1)
            std::printf("{\"peak_mib\": %ld}\n", kib / 1024);
    std::fclose(status);
}

void short_threads(const std::string &count)
{
    for (int i = std::stoi(count); i > 0; i--)
        std::thread(launch, 1).join();
    REQUIRE(cudaDeviceSynchronize());
    print_peak_memory();
}

void lockstep(const std::string &count)
{
    for (int i = std::stoi(count); i > 0; i--)
        launch_and_wait(1);
    print_peak_memory();
}

// Long enough for the device's clock to drift from the host's.
void drift(const std::string &seconds)
{
    for (int i = 100 * std::stoi(seconds); i > 0; i--) {
        launch_and_wait(1);
        usleep(10000);
    }
}

void lend_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = static_cast<uint8_t *>(std::calloc(1, *size = 1 << 20));
    *record_limit = 0;
}

// Uses CUPTI as another profiler in the program would.
void rival(const std::string &how)
{
    void *cupti = dlopen(("libcupti.so." + std::to_string(CUDA_VERSION / 1000)).c_str(), RTLD_NOW);
    REQUIRE(!cupti);
#define CUPTI(function) reinterpret_cast<decltype(function) *>(dlsym(cupti, #function))
    if (how != "first")
        launch_and_wait(10);
    if (how == "buffers") {
        REQUIRE(CUPTI(cuptiActivityRegisterCallbacks)(
            lend_buffer, [](CUcontext, uint32_t, uint8_t *, size_t, size_t) {}));
    } else if (how == "finalize") {
        REQUIRE(CUPTI(cuptiFinalize)());
    } else {
        CUpti_SubscriberHandle subscriber;
        auto ignore = [](void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *) {};
        std::printf("{\"subscribed\": %d}\n",
                    CUPTI(cuptiSubscribe)(&subscriber, ignore, nullptr) == CUPTI_SUCCESS);
    }
    for (int i = 0; i < 3; i++) {
        launch_and_wait(10);
        usleep(150000);
    }
}

} // namespace

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*play)(const std::string &argument);
    } scenes[] = {{"tour", tour},         {"hang", hang},       {"end", end},
                  {"abandon", abandon},   {"modules", modules}, {"short-threads", short_threads},
                  {"lockstep", lockstep}, {"drift", drift},     {"rival", rival}};
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    for (const auto &scene : scenes) {
        if (argc > 1 && scene.name == std::string(argv[1])) {
            scene.play(argc > 2 ? argv[2] : "");
            return 0;
        }
    }
    std::fputs("usage: scenes NAME [ARGUMENT]\n", stderr);
    return 2;
}
