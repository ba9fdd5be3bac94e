// tests/diff/rounds.c on CUDA.
#include <cstdlib>

enum {
    ROUNDS = 200,
    SIZE = 1 << 22,
    BLOCK = 256
};

__global__ void smooth(const float *old, float *next)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    next[i] = (old[(i - 1) & (SIZE - 1)] + old[i] + old[(i + 1) & (SIZE - 1)]) / 3;
}

__global__ void iterate(const float *old, float *next, int turns)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = old[i];
    for (int turn = 0; turn < turns; turn++)
        x = 3.7f * x * (1 - x);
    next[i] = x;
}

__global__ void nudge(const float *old, float *next)
{
    next[0] = old[0] + 1;
}

int main(int argc, char **argv)
{
    static float values[1 << 16];
    float *old, *next;
    if (argc != 2 || cudaMalloc(&old, SIZE * sizeof *old) || cudaMalloc(&next, SIZE * sizeof *next))
        return 2;
    cudaMemset(old, 0, SIZE * sizeof *old);
    for (int round = 0; round < ROUNDS; round++) {
        smooth<<<SIZE / BLOCK, BLOCK>>>(old, next);
        iterate<<<128, BLOCK>>>(old, next, 200 * atoi(argv[1]));
        nudge<<<1, 1>>>(old, next);
        if (cudaMemcpy(values, next, sizeof values, cudaMemcpyDeviceToHost))
            return 1;
    }
    return cudaGetLastError() != cudaSuccess;
}
