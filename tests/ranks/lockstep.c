/* lockstep STEPS SLOW [DOOMED HUNG]: MPI ranks that compute and then meet, with one that is slow.
 * In a further step the doomed and the hung rank never arrive, and each rank prints its pid. */
#include <mpi.h>
#include <roctracer/roctx.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COMPUTE_US 500
#define SLOW_US 20000
#define LIMIT_S 120

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void step(unsigned compute_us)
{
    roctxRangePushA("step");
    roctxRangePushA("compute");
    usleep(compute_us);
    roctxRangePop();
    roctxRangePushA("barrier");
    MPI_Barrier(MPI_COMM_WORLD);
    roctxRangePop();
    roctxRangePop();
}

static void get_stuck(int rank, const char *where)
{
    alarm(LIMIT_S);
    roctxRangePushA("step");
    if (!where) {
        roctxRangePushA("compute");
        usleep(COMPUTE_US);
        roctxRangePop();
    }
    roctxRangePushA(where ? where : "barrier");
    printf("%d %d\n", rank, getpid());
    fflush(stdout);
    while (where)
        pause();
    MPI_Request request; /* MPI_Barrier would spin */
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done; usleep(20000))
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < number(argv[1]); i++)
        step(rank == number(argv[2]) ? SLOW_US : COMPUTE_US);
    if (argc > 4)
        get_stuck(rank, rank == number(argv[3])   ? "checkpoint"
                        : rank == number(argv[4]) ? "load batch"
                                                  : NULL);
    return MPI_Finalize();
}
