/* The witness is an idle `cat` that the signal ends. A copy of gpuprof would be hit by pkill too.
 */
#include "collector/witness.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 50

static pid_t witness;
static int lifeline = -1; /* its input, which ends when we do */

void gp_start_witness(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGQUIT); /* its core would replace the program's */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    if (posix_spawn(&witness, "/bin/cat", &files, &attributes, (char *[]){"cat", NULL},
                    (char *[]){NULL}))
        witness = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
    lifeline = ends[1];
}

void gp_stop_witness(void)
{
    if (witness && !kill(witness, SIGKILL))
        waitpid(witness, NULL, 0);
    if (lifeline >= 0)
        close(lifeline);
    witness = 0;
    lifeline = -1;
}

bool gp_witness_was_signalled(void)
{
    for (int waited = 0, status; witness && waited < PATIENCE_MS; waited++) {
        if (waitpid(witness, &status, WNOHANG) > 0) {
            witness = 0;
            gp_stop_witness();
            gp_start_witness();
            return WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL;
        }
        usleep(1000);
    }
    return false;
}
