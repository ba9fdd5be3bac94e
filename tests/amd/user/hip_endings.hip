// Programs that run long, launch much or end abruptly.
#include <atomic>
#include <csignal>
#include <sys/wait.h>
#include <thread>

#include "hip_user.h"

enum {
    THREADS = 6
};

// A thread's nth launch has n blocks, in as many rows as its stream's number. Printing each would
// take longer than launching it.
static std::vector<std::thread> start_launching(unsigned total, std::atomic<unsigned> *launched)
{
    std::vector<std::thread> pool;
    for (unsigned i = 0; i < THREADS; i++)
        pool.emplace_back([=] {
            HIP(hipSetDevice(i % 2));
            Stream stream = new_stream();
            printf("thread index=%u tid=%d device=%d stream=%d\n", i, gettid(), stream.device,
                   stream.number);
            for (unsigned n = 1; n <= (total + i) / THREADS; n++) {
                plain<<<dim3(n, stream.number), 1, 0, stream.handle>>>(nullptr);
                launched[i] = n;
            }
            HIP(hipGetLastError());
            HIP(hipStreamSynchronize(stream.handle));
        });
    return pool;
}

void burst()
{
    std::atomic<unsigned> launched[THREADS] = {};
    for (std::thread &thread : start_launching(250000, launched))
        thread.join();
}

// Is killed while its threads launch and its kernels run.
void storm()
{
    std::atomic<unsigned> launched[THREADS] = {};
    std::vector<std::thread> pool = start_launching(6000000, launched);
    for (const auto &count : launched)
        while (count < 500)
            usleep(1000);
    usleep(200000);
    for (unsigned i = 0; i < THREADS; i++)
        printf("launched index=%u count=%u\n", i, launched[i].load());
    printf("killed ns=%lu\n", now_ns());
    raise(SIGKILL);
}

// A minute of work, with pauses that grow to a quarter of it.
void drift()
{
    const size_t bytes = 1 << 20;
    char *host = pinned_memory(bytes);
    uint64_t end = 0;
    for (uint64_t pause_us = 1000;; pause_us += pause_us / 3) {
        bool last = end && now_ns() >= end;
        for (int device = 0; device < 2; device++) {
            HIP(hipSetDevice(device));
            char *up = device_memory(bytes);
            ASK(null_stream(), transfer("host_to_device", bytes, up, nullptr), hipMemcpyAsync, up,
                host, bytes, hipMemcpyHostToDevice, nullptr);
            launch(null_stream(), 1 + pause_us / 1000); // the last ones take a tenth of a second
        }
        if (last)
            break;
        if (!end)
            end = now_ns() + 61000000000;
        usleep(std::min<int64_t>(pause_us, std::max<int64_t>(0, end - now_ns()) / 1000));
    }
    for (int device = 0; device < 2; device++) {
        HIP(hipSetDevice(device));
        HIP(hipDeviceSynchronize());
    }
}

// Leaves 300 kernels finished but never waited for, one running for a second or two, and 20 queued
// behind it.
void backlog()
{
    Stream streams[2];
    for (int device = 0; device < 2; device++) {
        HIP(hipSetDevice(device));
        streams[device] = new_stream();
        launch(streams[device]);
        HIP(hipDeviceSynchronize());
    }
    uint64_t before = dispatches_done();
    for (int i = 0; i < 300; i++) {
        HIP(hipSetDevice(i % 2));
        launch(streams[i % 2]);
    }
    launch(streams[1], 60000);
    for (int i = 0; i < 20; i++)
        launch(streams[1]);
    while (dispatches_done() < before + 300)
        usleep(100);
}

// Leaves the first node of a graph running for ten seconds, and the second, beside it, finished.
void stuck_branch()
{
    float *data = nullptr;
    void *arguments[] = {&data};
    hipGraph_t graph;
    hipGraphExec_t instance;
    HIP(hipGraphCreate(&graph, 0));
    for (unsigned blocks : {100000000, 1}) {
        hipGraphNode_t node;
        hipKernelNodeParams parameters = {};
        parameters.func = (void *)plain;
        parameters.gridDim = blocks;
        parameters.blockDim = 1;
        parameters.kernelParams = arguments;
        HIP(hipGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    }
    HIP(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
    HIP(hipGraphLaunch(instance, new_stream().handle));
    sleep(1);
}

// The children cannot use the GPU. They inherit the parent's work in flight.
void forks()
{
    Stream stream = new_stream();
    launch(stream);
    HIP(hipDeviceSynchronize());
    for (int i = 0; i < 4; i++) {
        launch(stream, 20000);
        launch(stream);
        pid_t child = fork();
        if (!child) {
            push_range(0);
            pop_range();
            if (i % 2)
                execlp("true", "true", nullptr);
            _exit(0);
        }
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    HIP(hipDeviceSynchronize());
}
