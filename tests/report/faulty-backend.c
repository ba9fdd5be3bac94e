/* A back end whose runtime misbehaves in the way that $FAULT names. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/diagnosis.h"

void gp_backend_diagnose(gp_finding_printer *print)
{
    const char *fault = getenv("FAULT");
    if (!fault)
        return;
    print(GP_FINDING_DEVICE, "found first \x1b[2J");
    if (!strcmp(fault, "crash")) {
        signal(SIGSEGV, SIG_DFL); /* not a sanitizer's handler */
        raise(SIGSEGV);
    } else if (!strcmp(fault, "hang")) {
        pause();
    } else if (!strcmp(fault, "exit")) {
        _exit(0);
    } else if (!strcmp(fault, "chatter")) {
        dprintf(STDOUT_FILENO, "the runtime's banner\n");
    }
}
