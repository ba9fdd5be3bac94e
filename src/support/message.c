#include "support/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int gp_fatal_status = GP_EXIT_BAD_INPUT;
void (*gp_fatal_listener)(const char *message);

static void print_line(const char *format, va_list values, void (*listener)(const char *))
{
    char line[4096];
    vsnprintf(line, sizeof line, format, values);
    if (listener)
        listener(line);
    else /* one write, so that the lines of several ranks do not mix */
        fprintf(stderr, "gpuprof: %s\n", line);
}

void gp_message(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_line(format, values, NULL);
    va_end(values);
}

void gp_fatal(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_line(format, values, gp_fatal_listener);
    va_end(values);
    exit(gp_fatal_status);
}
