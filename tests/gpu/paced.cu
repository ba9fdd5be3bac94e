// windows/paced.h on CUDA, with further words: cuda-start and cuda-stop; `instantiate`, `update`
// and `replay` for a graph of two kernels; `slow` for a kernel that runs for 200 ms; and
// quietly:MS, for launches without ranges or output.
#include <cuda_profiler_api.h>

#include <string>

#include "../windows/paced.h"

extern "C" __global__ void numbered()
{
}

extern "C" __global__ void in_graph()
{
}

extern "C" __global__ void slow()
{
    for (int i = 0; i < 200; i++)
        __nanosleep(1000000);
}

static void launch_kernel(unsigned work_items)
{
    numbered<<<work_items, 1>>>();
}

static void wait_for_kernels()
{
    if (cudaDeviceSynchronize())
        exit(1);
}

static cudaGraph_t capture()
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    in_graph<<<1, 1, 0, stream>>>();
    in_graph<<<1, 1, 0, stream>>>();
    cudaStreamEndCapture(stream, &graph);
    return graph;
}

static void update(cudaGraphExec_t executable, cudaGraph_t graph)
{
    cudaGraphNode_t node;
    size_t count = 1;
    cudaKernelNodeParams parameters;
    cudaGraphExecUpdateResultInfo result;
    if (cudaGraphGetNodes(graph, &node, &count) || cudaGraphKernelNodeGetParams(node, &parameters))
        exit(1);
    parameters.gridDim.x++;
    if (cudaGraphExecKernelNodeSetParams(executable, node, &parameters) ||
        cudaGraphExecUpdate(executable, capture(), &result) || cudaGraphUpload(executable, nullptr))
        exit(1);
}

static void launch_quietly(long long ms)
{
    for (long long end = boot_ns() + ms * 1000000; boot_ns() < end; usleep(100))
        launch_kernel(1);
}

int main(int argc, char **argv)
{
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    wait_for_kernels();
    for (int i = 1; i < argc; i++) {
        std::string word = argv[i];
        if (word == "cuda-start")
            cudaProfilerStart();
        else if (word == "cuda-stop")
            cudaProfilerStop();
        else if (word == "instantiate")
            cudaGraphInstantiate(&executable, graph = capture(), 0);
        else if (word == "update")
            update(executable, graph);
        else if (word == "replay")
            cudaGraphLaunch(executable, nullptr);
        else if (word.find("quietly:") == 0)
            launch_quietly(std::stoll(word.substr(8)));
        else if (word == "slow")
            slow<<<1, 1>>>();
        else if (!obey(argv[i]))
            return 2;
    }
    wait_for_kernels();
}
