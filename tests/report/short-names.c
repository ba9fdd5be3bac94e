/* short-names [LIMIT]: prints the short form of each line of standard input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reader/short_name.h"

int main(int argc, char **argv)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        /* An exact copy, so that a sanitizer sees any read past its end. */
        char *name = strndup(line, strcspn(line, "\n"));
        char *short_name =
            argc > 1 ? gp_short_name_within(name, strtoul(argv[1], NULL, 10)) : gp_short_name(name);
        puts(short_name);
        free(short_name);
        free(name);
    }
    free(line);
    return 0;
}
