/* gpuprof-mpi: `gpuprof report`, with MPI's ranks as its team. Only rank 0 prints. MPI's own errors
 * end all ranks, as is its default. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/report.h"
#include "support/message.h"
#include "support/output.h"

#define LARGEST_PIECE (1 << 30) /* MPI counts in ints */

static const char usage[] =
    "usage: mpirun -n N gpuprof-mpi report RECORDING [OPTION...]\n"
    "\n"
    "Gives what 'gpuprof report' does, and shares the recording's hosts among the N ranks.\n"
    "Each must find the recording under that path. 'report --help' lists the options.\n";

enum tag {
    MORE,   /* a piece of a message */
    LAST,   /* its last */
    FAILURE /* why a rank has ended */
};

static struct gp_team team;
static bool has_begun; /* the leader has told the others what to do */

static void send_message(unsigned to, const struct gp_bytes *message)
{
    has_begun = true;
    size_t sent = 0;
    for (; message->count - sent > LARGEST_PIECE; sent += LARGEST_PIECE)
        MPI_Send(message->items + sent, LARGEST_PIECE, MPI_BYTE, (int)to, MORE, MPI_COMM_WORLD);
    MPI_Send(sent ? message->items + sent : message->items, (int)(message->count - sent), MPI_BYTE,
             (int)to, LAST, MPI_COMM_WORLD);
}

static void receive_message(unsigned from, struct gp_bytes *message)
{
    MPI_Status status = {.MPI_TAG = MORE};
    for (message->count = 0; status.MPI_TAG == MORE;) {
        int size;
        MPI_Probe((int)from, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &size);
        GP_RESERVE(*message, message->count + (size_t)size + 1);
        MPI_Recv(message->items + message->count, size, MPI_BYTE, (int)from, status.MPI_TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        message->count += (size_t)size;
    }
    if (status.MPI_TAG == FAILURE)
        gp_fatal("%s", (const char *)message->items);
}

/* All end with the leader's status, however it comes to exit. */
static void end_as_leader(int status, void *unused)
{
    (void)unused;
    fflush(stdout);
    if (has_begun && status) /* the others may be anywhere */
        MPI_Abort(MPI_COMM_WORLD, status);
    for (unsigned member = has_begun ? team.size : 1; member < team.size; member++)
        send_message(member, &(struct gp_bytes){0});
    MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
}

static int await_end(void)
{
    int status = 0;
    MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return status;
}

/* The leader always has one more message to take from a rank that is at work. */
static void fail_as_helper(const char *message)
{
    MPI_Send(message, (int)strlen(message) + 1, MPI_BYTE, 0, FAILURE, MPI_COMM_WORLD);
    exit(await_end());
}

static void lead(int argc, char **argv)
{
    const char *command = argc > 1 ? argv[1] : "";
    if (!strcmp(command, "report"))
        gp_lead_report(argc - 1, argv + 1, &team);
    else if (!strcmp(command, "--help") || !strcmp(command, "-h"))
        fputs(usage, stdout);
    else if (!strcmp(command, "--version"))
        printf("gpuprof-mpi %s (recording format %d)\n", GP_VERSION, GP_FORMAT_VERSION);
    else
        gp_fatal("gpuprof-mpi has only the command 'report'; see 'gpuprof-mpi --help'");
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    team = (struct gp_team){(unsigned)size, (unsigned)rank, send_message, receive_message};
    if (rank) {
        gp_fatal_listener = fail_as_helper;
        gp_help_report(argc - 1, argv + 1, &team);
        return await_end();
    }
    gp_stdout_is_relayed = true;
    on_exit(end_as_leader, NULL);
    lead(argc, argv);
    return 0;
}
