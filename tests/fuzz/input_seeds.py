"""Starting inputs and dictionaries for the targets that read users' files and options."""

import gzip
import json
import re
import struct
import sys
import tempfile
from pathlib import Path

from harness import ROOT, run

sys.path.append(str(ROOT / "tests" / "import"))

import test_import_rocprof as v1  # noqa: E402
import test_import_rocprofv3 as v3  # noqa: E402
import test_import_torch as torch  # noqa: E402
from importing import T, database  # noqa: E402

NUMBERS = ("4294967294", "4294967295", "9223372036854775807", "18446744073709551615", "1e308")


def words_of(*patterns):
    """The short strings in those sources, and numbers at the ends of their ranges."""
    text = "".join(path.read_text() for each in patterns for path in ROOT.glob(f"src/{each}"))
    found = re.findall(r'"((?:[^"\\\n]|\\.)*)"', text) + re.findall(r"\bX\((\w+), \"", text)
    return (*sorted({word for word in found if re.fullmatch(r"[^\\/]{2,32}", word)}), *NUMBERS)


def texts(*seeds):
    return lambda: [seed.encode() for seed in seeds]


def files(named):
    """As fuzz_import takes them."""
    return "".join(f"\f{name.replace('.txt', '')}\n{text}" for name, text in named.items())


def tables(named):
    return "\fx.tables\n" + "".join(
        f"#{name} {columns}\n"
        + "".join("\t".join("" if c is None else str(c) for c in row) + "\n" for row in rows)
        for name, (columns, *rows) in named.items()
    )


COPY = "hsa_amd_memory_async_copy(0x1, {handle=32}, 0x2, {handle=16}, 4096, 0) = 0"
DISPATCH = v1.raw_dispatch(0, "_Z1fv.kd", (40, 80, 90, 95)) + "  SQ_WAVES (16)\n"
RAW = texts(
    files(v1.RAW),
    "ROCTracer (7):\noutput\n" + v1.MARKERS + f'{T} 7:7 1:0:"two\nlines"\n',
    f"0x10 agent cpu\n0x20 agent gpu\n10:20 7:8 {COPY} :1\n21:29 async-copy:1:7\n{DISPATCH}",
    files({"input0_results_1/7": DISPATCH, "input1_results_1/9": DISPATCH.replace("(7)", "(9)")}),
)
CSV = texts(
    v1.PLAIN,
    v1.HEADER + "\n" + v1.csv_row(1, 'a "b"\nc'),
    v1.PLAIN.replace(",", ";").replace("0.25", "0,25"),
    files(v3.csv_files("by type")),
    files({f"pmc_{n}/{n}_counter_collection": v3.counters(1, n, n, A=1, B=n) for n in (1, 2)}),
)


def databases():
    with tempfile.TemporaryDirectory() as folder:
        yield database(Path(folder, "x.db"), {"HIP": v1.modern_tables()["HIP"]}).read_bytes()
    hsa = ["BeginNs EndNs pid tid Name args Index", (1, 9, 7, 7, "hsa_init", "() = 0", 1)]
    kernels = ["Index KernelName pid gpu-id BeginNs EndNs A", (0, '"k"', 7, 1, 3, 4, 0.5)]
    for each in v1.modern_tables(), v1.tables_of_2021(), v3.rocpd_tables():
        yield tables(each).encode()
    yield tables({"HSA": hsa, "KERN": kernels}).encode()


def traces():
    more = ', "distributedInfo": {"rank": 1, "world_size": 2}, "baseTimeNanoseconds": 5'
    yield torch.trace(torch.CUDA[:5], after=more).encode()
    yield torch.trace(torch.CUDA[5:], "AMD Instinct", ', "host_name": "a"').encode()
    yield gzip.compress(torch.trace(torch.CUDA[:1]).encode(), mtime=0)


ROCPROF_INPUTS = texts(
    "# a\npmc : A TCC_HIT[1], SQ:4:device=1\nrange: 1:4\ngpu: 0 1\n"
    'kernel: void f<int, 2>(int) [clone .kd] "a b"\nhip: hipMalloc\nhsa:\n',
    '<?xml version="1.0"?><!DOCTYPE a><!-- b --><all><metric name=A, B set="1" range=\'3:\'\n'
    ' kernel=f<1>,g gpu_index="&#48;&amp;\\""/>'
    "<trace name=HIP><parameters api=cuInit /></trace></all>",
    '#include "in.txt"\n<defaults basenames=on heartbeat=3 memcopies=off></defaults>',
)
JOB = {
    "pmc_groups": [["A", "B:device=1"], ["C"]],
    "kernel_include_regex": r"^(?:a|\d)[\d]$",
    "truncate_kernels": True,
    "kernel_iteration_range": "[1, 3-5]",
    "output_file": "%pid%/{tag}-%arg1%$env{A}%r%psize%%argt%%launch_date%",
    "output_format": ["csv"],
    "stats": None,
}
ROCPROFV3_INPUTS = texts(
    json.dumps({"jobs": [JOB]}),
    "jobs:\n- &a\n  pmc: [A, B]\n  sys_trace: yes\n- <<: [*a]\n  collection_period: ['1:0.5:3']\n",
    "jobs:\n- {pc_sampling_method: host_trap, pc_sampling_unit: time, pc_sampling_interval: 9,\n"
    "   summary: on, output_directory: a/%cwd%}\n",
    "jobs:\n- {stats: 1, summary_groups: [HIP.*], hip_trace: 1, agent_index: absolute}\n",
    "# a\npmc: A B\nrange: 1\nhip:\n",
)
FORMULAS = (
    "-(HIT[1] + 2.5e3) * max(HIT, 2) / sum(HIT, 16) - min(cu_count, duration_ns)",
    "reduce(select(HIT, [DIMENSION_INSTANCE=[0:3,4]]), sum, [DIMENSION_XCC]) + TCC[1]:0x11",
    "accumulate(SQ_LEVEL_WAVES, HIGH_RES) + avr(TCC:17) + sm__cycles_active.sum",
)
METRIC_FILES = texts(
    "<gfx9><metric name=HIT block=TCC event=17 descr=a /><metric name=SQ_LEVEL_WAVES block=SQ "
    "event=5 /></gfx9>\n<gfx90a base=gfx9></gfx90a>\n<global>"
    + "".join(f'<metric name=M{n} expr="{text}" />\n' for n, text in enumerate(FORMULAS))
    + "<metric name=N expr=M0+HTI unit=x /></global>",
    "rocprofiler-sdk:\n  counters:\n  - name: A\n    description: a\n    definitions:\n"
    "    - architectures: &all [gfx90a, cpu]\n      block: SQ\n      event: 4\n"
    "  - {name: B, definitions: [{architectures: *all, expression: A*2}]}\n",
    "A:\n  architectures:\n    gfx908/gfx90a:\n      expression: 1+SQ:4\n",
)
WISHES = texts(
    *(text.replace("HIT", "TCC_HIT") for text in FORMULAS),
    "a=b,b=2*c,c=a",
    "a=" + "-(" * 90 + "1" + ")" * 90 + ",b=" + "+".join("a" * 60) + ",c=b+b+b+b",
    "overview, x=FetchSize/1024, y=x+SQ_WAVS cache-misses",
    "SQ_LEVEL_WAVES SQ_ACCUM_PREV_HIRES SQ_INST_LEVEL_VMEM SQ_ACCUM_PREV_HIRES\nroofline\nSQ_WAVES",
    ",".join(f"TCC[{n % 3}]:{n}+TCC:{n + 1}" for n in range(9)),
)
COMMAND_LINES = texts(
    *(
        "\n".join(line.split())
        for line in (
            "record --ring=1.5MiB --period=1s:2ms:3min:4 --dump-if=a*>2s --trace=cuda,hip",
            "record --light=10ms:1s --capture-range=a:2-3 --spool-limit=64M --host-sampling=1ms",
            "record --pc-sampling-interval=65536cycles --pc-sampling-method=stochastic",
            "record --counters-dispatch=1,3- --counters-pass=2 --counters-interval=20us",
            "report --rank=1,5-9,20- --range=a:1- --call=a,b --kernel-names=base --top=3 --from=1s",
            "export --format=csv --from=-1.5s --to=2h --device=0",
            "diff --fail-above=2.5% --gate=kernels --vs",
            "ctl --timeout=1s",
            "rocprof --stats --trace-period 1s:2ms:3m --heartbeat 3 -o a.csv --basenames on -d a",
            "rocprofv3 --pmc A B -f csv,otf2 -P 1:2:3 --kernel-iteration-range [1-2] -T=no -- a",
            "rocprof-sys-run --trace-wait=1 --use-pid --output=a",
        )
    )
)
ENVIRONMENTS = texts(
    *(
        "\n".join(line.split())
        for line in (
            "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 A=/a",
            "PMIX_NAMESPACE=a OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4 PALS_RANKID=1",
            "RANK=1 WORLD_SIZE=2 MASTER_ADDR=a MASTER_PORT=1 ROCPROF_TIME_FORMAT=%c",
            "TORCHELASTIC_RUN_ID=none GROUP_WORLD_SIZE=1 FLUX_TASK_RANK=1 MPI_LOCALRANKID=0",
            "torchrun --nnodes=2 --rdzv_id a ROCP_CTRL_RATE=1:2:3 ROCP_INFO=b ROCP_STATS_OPT=on",
        )
    )
)
NAMES = texts(
    "_ZN2at6native29vectorized_elementwise_kernelILi4EZNS0_3fooEvEUlfE0_St5arrayIPcLm2EEEEviT0_T1_",
    "void lib::(anonymous namespace)::each<4, ns::BinaryFunctor<float, main::{lambda(int)#2}::"
    "operator()() const::'lambda0'(int), (Mode)1>, std::array<char*, 3ul> >(int (*)(int))",
    "Out& std::operator<< <char>(Out&, char) [clone .kd]",
)
TOOL_OUTPUT = texts(
    "  10:\tmov    %rax,%rbx\r\n  13:\tret\n",
    ".L_x_3:\n  /*0010*/  BRA `(.L_x_3) ;\n  /*0020*/  EXIT ;\n",
    "\ufeffAgent 1\n  Name: gfx90a\n  Max Size:\n    x   1024(0x400)\n  Pool: a; FLAGS: b\n",
)


def binaries():
    folder = ROOT / "tests" / "code"
    yield (folder / "lineinfo.cubin").read_bytes()
    yield (folder / "debug.cubin").read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        options = "-shared -fPIC -O2 -g -nostdlib -Wl,-z,noseparate-code,-z,norelro".split()
        run("c++", *options, folder / "library.cc", "-o", "a.so", cwd=scratch)
        run("objcopy", "-g", "--add-gnu-debuglink=a.so", "a.so", "b.so", cwd=scratch)
        yield from (Path(scratch, name).read_bytes() for name in ("a.so", "b.so"))


def unwind_tables():
    """An index and the entries of a function of 256 bytes that lies before them; and a note."""

    def entry(body):
        return struct.pack("<I", len(body)) + body

    common = entry(bytes(4) + b"\x01zRS\0\x01\x78\x10\x01\x1b" + bytes.fromhex("0c0708 9001"))
    start = 20 + len(common)
    index = struct.pack("<4BiIii", 1, 0x1B, 3, 0x3B, 16, 1, -256, start)
    head = struct.pack("<IiIB", len(common) + 4, -256 - start - 8, 256, 0)
    for program in "410e10 8602 0a 430d06 0220 0b c6", "0f0b 7708 8000 3f1a3b2a332422 1006027600":
        yield index + common + entry(head + bytes.fromhex(program))
    yield struct.pack("<3I4s", 4, 20, 3, b"GNU") + bytes(21)


IMPORT_WORDS = ("import/columns.[ch]", "import/store.c")
# Seeds, the largest size and the dictionary of each.
INPUT_TARGETS = {
    "import_raw": (RAW, 4096, words_of("import/rocprof.c", "import/rocprof_raw.c", *IMPORT_WORDS)),
    "import_csv": (CSV, 4096, words_of("import/rocprofv3.c", *IMPORT_WORDS)),
    "import_database": (databases, 9000, words_of("import/rocp*.c", *IMPORT_WORDS)),
    "import_torch": (traces, 4096, words_of("import/torch.c", "import/store.c")),
    "rocprof_input": (ROCPROF_INPUTS, 1024, words_of("cli/rocprof/input*.c", "support/xml.c")),
    "rocprofv3_input": (
        ROCPROFV3_INPUTS,
        1024,
        words_of("cli/rocprofv3/options.h", "export/rocprofv3/keys.c"),
    ),
    "metric_file": (METRIC_FILES, 2048, words_of("metrics/*file.c", "metrics/expression.c")),
    "formulas": (WISHES, 512, words_of("metrics/expression.c", "metrics/catalogue/*.c")),
    "options": (COMMAND_LINES, 256, words_of("cli/*.[ch]", "cli/*/options.h", "cli/*/settings.?")),
    "environment": (
        ENVIRONMENTS,
        512,
        words_of("format/job_key.c", "format/process.h", "cli/rocprof/settings.?"),
    ),
    "names": (NAMES, 8192, words_of("reader/short_name.c")),
    "elf": (binaries, 40 << 10, ()),
    "unwind_tables": (unwind_tables, 256, ()),
    "tool_output": (TOOL_OUTPUT, 1024, ()),
}
