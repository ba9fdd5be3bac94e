// hip-smoothing ITERATIONS: smooths a 1000 x 1000 image again and again, and waits now and then.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "../amd/require.h"

#define HIP(call) REQUIRE((call) == hipSuccess)

constexpr int side = 1000, tile = 32;

__global__ void smooth(const float *in, float *out)
{
    int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y, at = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
        out[at] = (in[at - side] + in[at - 1] + in[at] + in[at + 1] + in[at + side]) / 5;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    std::vector<float> image(side * side, 1);
    size_t bytes = image.size() * sizeof image[0];
    float *in, *out;
    HIP(hipMalloc(&in, bytes));
    HIP(hipMalloc(&out, bytes));
    HIP(hipMemcpy(in, image.data(), bytes, hipMemcpyHostToDevice));
    dim3 blocks((side + tile - 1) / tile, (side + tile - 1) / tile);
    for (long i = atol(argv[1]); i > 0; i--) {
        smooth<<<blocks, dim3(tile, tile)>>>(in, out);
        std::swap(in, out);
        if (i % 100 == 1)
            HIP(hipDeviceSynchronize());
    }
    HIP(hipMemcpy(image.data(), in, bytes, hipMemcpyDeviceToHost));
    HIP(hipFree(in));
    HIP(hipFree(out));
}
