/* peak-memory COMMAND...: runs it, and prints its peak resident KiB on standard error. A child of
 * Python would start with Python's own peak. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    pid_t child = fork();
    if (child == 0) {
        execv(argv[1], argv + 1);
        _exit(127);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return 125;
    fprintf(stderr, "%ld\n", usage.ru_maxrss);
    return status != 0;
}
