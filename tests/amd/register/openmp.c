/* Offloads a loop to each GPU. */
#include <stdio.h>
#include <unistd.h>

#define COUNT (1 << 20)
#define ROUNDS 3

int omp_get_num_devices(void);

static int values[COUNT];

int main(void)
{
    for (int device = 0; device < omp_get_num_devices(); device++) {
        for (int round = 0; round < ROUNDS; round++) {
#pragma omp target teams distribute parallel for device(device) map(tofrom : values)
            for (int i = 0; i < COUNT; i++)
                values[i]++;
        }
    }
    printf("array bytes=%zu\n", sizeof values);
    fflush(stdout);
    _exit(0); /* release 15 of the runtime crashes in its destructors, with no profiler too */
}
