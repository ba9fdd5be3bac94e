#include <errno.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "collector/collect.h"
#include "collector/environment.h"
#include "collector/job.h"
#include "collector/program.h"
#include "support/memory.h"
#include "support/message.h"

static const char usage[] =
    "usage: gpuprof record [OPTION...] [--] COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs a command and records it and its children. Exits as the command did; with 125 if\n"
    "gpuprof itself failed, 126 if the command could not be run, 127 if it was not found.\n"
    "\n"
    "  -o, --output RECORDING  the folder to make (default: COMMAND-JOB.gpuprof)\n"
    "  --trace SOURCE,...      record only some of: markers, opencl, cuda, hsa, hip\n"
    "  --api default|all       which calls: those that launch, copy, wait, allocate or build,\n"
    "                          or every one\n"
    "  --args                  record the arguments of calls too\n"
    "  --job KEY               commands with the same key share a recording\n"
    "  --spool-limit SIZE      uncompressed events that one process may have waiting\n"
    "                          (4M to 8G; default 1G)\n"
    "  --spool-dir FOLDER      where they wait (default: in the recording, if its disk is local)\n"
    "  -q, --quiet             print only problems\n";

#define LEAST_SPOOL_LIMIT (UINT64_C(4) << 20)
#define DEFAULT_SPOOL_LIMIT (UINT64_C(1) << 30)

enum {
    OPTION_TRACE = 256,
    OPTION_API,
    OPTION_ARGS,
    OPTION_JOB,
    OPTION_SPOOL_LIMIT,
    OPTION_SPOOL_DIR
};

#define X(source, what) source,
static const char *const source_names[] = {GP_SOURCES(X) NULL};
#undef X

struct settings {
    struct gp_run_request run;
    const char *job;
    unsigned named_sources; /* a bit for each of source_names */
    bool is_quiet;
};

static unsigned parse_sources(char *list)
{
    unsigned sources = 0;
    char *rest = NULL;
    for (char *name = strtok_r(list, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
        sources |= 1U << gp_choice("--trace", name, source_names);
    return sources ? sources : 1U << gp_choice("--trace", "", source_names);
}

static struct settings parse(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"trace", required_argument, NULL, OPTION_TRACE},
        {"api", required_argument, NULL, OPTION_API},
        {"args", no_argument, NULL, OPTION_ARGS},
        {"job", required_argument, NULL, OPTION_JOB},
        {"spool-limit", required_argument, NULL, OPTION_SPOOL_LIMIT},
        {"spool-dir", required_argument, NULL, OPTION_SPOOL_DIR},
        {"quiet", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},
        {0}};
    static const char *const api_levels[] = {"default", "all", NULL};
    struct settings settings = {.run.spool_limit = DEFAULT_SPOOL_LIMIT};
    for (int option; (option = gp_next_option(argc, argv, options, usage, true)) != -1;) {
        switch (option) {
        case 'o':
            settings.run.recording = optarg;
            break;
        case OPTION_TRACE:
            settings.named_sources |= parse_sources(optarg);
            break;
        case OPTION_API:
            settings.run.flags &= ~(uint32_t)GP_RUN_ALL_CALLS;
            settings.run.flags |= gp_choice("--api", optarg, api_levels) ? GP_RUN_ALL_CALLS : 0;
            break;
        case OPTION_ARGS:
            settings.run.flags |= GP_RUN_ARGUMENTS;
            break;
        case OPTION_JOB:
            settings.job = optarg;
            break;
        case OPTION_SPOOL_LIMIT:
            settings.run.spool_limit = gp_byte_size("--spool-limit", optarg, LEAST_SPOOL_LIMIT,
                                                    GP_MAX_UNITS * GP_UNIT_SIZE);
            break;
        case OPTION_SPOOL_DIR:
            if (access(optarg, W_OK | X_OK))
                gp_fatal("--spool-dir %s: %s", optarg, strerror(errno));
            settings.run.spool_parent = optarg;
            break;
        default:
            settings.is_quiet = true;
        }
    }
    if (optind == argc)
        gp_fatal("record needs a command to run; see 'gpuprof record --help'");
    settings.run.command = argv + optind;
    return settings;
}

/* Returns the names of the sources, each between commas. `problems` has room for one of each. */
static char *hook_sources(unsigned named, char **problems)
{
    struct gp_bytes list = {0};
    gp_bytes_print(&list, ",");
    for (size_t i = 0; source_names[i]; i++) {
        if (named && !(named >> i & 1))
            continue;
        gp_bytes_print(&list, "%s,", source_names[i]);
        /* A back end that was left out of the build matters only to those who ask for it. */
        char *module = gp_module_path(source_names[i]);
        char *problem = named || !access(module, F_OK) ? gp_hook_source(source_names[i]) : NULL;
        if (problem)
            problems[i] = gp_format("%s is not recorded: %s", source_names[i], problem);
        free(problem);
        free(module);
    }
    char *problem = gp_hook_agent(strstr((const char *)list.items, ",markers,"));
    if (problem)
        gp_fatal("%s", problem);
    return (char *)list.items;
}

static void give_notices(const struct gp_run_folder *folder, const struct settings *settings,
                         char **problems)
{
    for (size_t i = 0; source_names[i]; i++) {
        if (problems[i])
            gp_add_notice(folder, settings->named_sources ? GP_MISSING : GP_NOTE, problems[i]);
        free(problems[i]);
    }
    if (!settings->job && gp_repeats_a_run(folder))
        gp_add_notice(folder, GP_NOTE,
                      "the recording holds more than one run of this job and rank, and their "
                      "events add up; to keep runs apart, give each its own -o");
}

static pid_t start(struct gp_run_folder *folder, const struct gp_run_request *request)
{
    setenv(GP_RUN_VARIABLE, folder->spool_path, true);
    pid_t program = gp_start_program(request->command, &folder->shared->doorbell);
    if (program > 0)
        return program;
    int cause = errno;
    gp_close_run_folder(folder);
    gp_remove_run_folder(folder);
    gp_remove_empty_recording(request->recording);
    gp_fatal_status = cause == ENOENT ? GP_EXIT_NOT_FOUND : GP_EXIT_CANNOT_RUN;
    gp_fatal("cannot run %s: %s", request->command[0], strerror(cause));
}

int gp_command_record(int argc, char **argv)
{
    gp_fatal_status = GP_EXIT_OWN_FAILURE;
    struct settings settings = parse(argc, argv);
    struct gp_run_request *request = &settings.run;
    gp_prepare_to_supervise();
    char *problems[GP_COUNT_OF(source_names)] = {0};
    char *sources = hook_sources(settings.named_sources, problems);
    char *key = settings.job ? gp_format("%s", settings.job) : gp_find_job_key();
    char *default_name = gp_default_recording_name(request->command[0], key);
    request->sources = sources;
    request->recording = request->recording ? request->recording : default_name;
    gp_join_recording(request->recording, key);

    struct gp_run_folder folder;
    gp_create_run_folder(&folder, request);
    give_notices(&folder, &settings, problems);
    int wait_status = gp_collect(&folder, start(&folder, request));
    gp_close_run_folder(&folder);
    gp_stop_supervising();

    /* From here on, a failure of ours must not hide how the program ended. */
    gp_fatal_status = gp_shell_status(wait_status);
    unsetenv(GP_RUN_VARIABLE);
    gp_print_summary(&(struct gp_summary_request){request->recording, basename(folder.path),
                                                  sources, settings.named_sources,
                                                  settings.is_quiet});
    free(folder.path);
    free(default_name);
    free(key);
    free(sources);
    return gp_end_like_program(wait_status);
}
