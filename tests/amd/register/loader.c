/* amd-loader STEP...: a program with no link to AMD's runtimes, which loads them as Python does.
 *
 *   set VARIABLE=VALUE
 *   unset VARIABLE
 *   open LIBRARY     outside the global scope
 *   call FUNCTION    of the latest library; it takes nothing and must return 0
 *   take-tracer      puts its own tracer in HIP's one slot, as roctracer does
 *   close            the latest library */
#include <dlfcn.h>
#include <string.h>

#include "tables.h"

#define MOST_LIBRARIES 8

static void *libraries[MOST_LIBRARIES];
static size_t library_count;

static void *loaded(void *result)
{
    if (!result) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return result;
}

static void *find(const char *name)
{
    REQUIRE(library_count);
    return loaded(dlsym(libraries[library_count - 1], name));
}

static int trace_nothing(void)
{
    return -1;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];
        bool has_operand = i + 1 < argc;
        if (!strcmp(step, "set") && has_operand)
            putenv(argv[++i]);
        else if (!strcmp(step, "unset") && has_operand)
            unsetenv(argv[++i]);
        else if (!strcmp(step, "open") && has_operand && library_count < MOST_LIBRARIES)
            libraries[library_count++] = loaded(dlopen(argv[++i], RTLD_NOW | RTLD_LOCAL));
        else if (!strcmp(step, "call") && has_operand)
            REQUIRE(((int (*)(void))find(argv[++i]))() == 0);
        else if (!strcmp(step, "take-tracer"))
            ((void (*)(void *))find("hipRegisterTracerCallback"))(trace_nothing);
        else if (!strcmp(step, "close") && library_count)
            REQUIRE(dlclose(libraries[--library_count]) == 0);
        else
            return 2;
    }
    return 0;
}
