"""embed.py OUTPUT.c [DYGRAPHS.js LICENCE]: makes one page of the files here, as two C strings.

The report's data goes between them. The scripts are ES modules whose top-level names all differ,
so joining them without their imports and exports is all the bundling they need.
"""

import base64
import hashlib
import re
import string
import sys
from pathlib import Path

HERE = Path(__file__).parent
IMPORT = re.compile(r'^import \{[^}]*\} from "\./([^"]+)";\n', re.MULTILINE)


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def bundle(name: str, seen: set[str]) -> str:
    """A module, after those that it imports."""
    if name in seen:
        return ""
    seen.add(name)
    source = read(HERE / name)
    imported = "".join(bundle(other, seen) for other in IMPORT.findall(source))
    return imported + re.sub(r"^export ", "", IMPORT.sub("", source), flags=re.MULTILINE)


def with_notice(script: Path, licence: Path) -> str:
    notice = read(licence).replace("*/", "* /")
    return f"/* dygraphs\n\n{notice}*/\n" + re.sub("//# sourceMappingURL=.*", "", read(script))


def digest(text: str) -> str:
    if re.search("</s(cript|tyle)|<!--", text, re.IGNORECASE):
        sys.exit("embed.py: a script or style has text that would end its element")
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def c_string(name: str, text: str) -> str:
    escaped = re.sub(rb'[^ -~]|["?\\]', lambda byte: b"\\%03o" % byte[0][0], text.encode())
    return f'const char {name}[] = "{escaped.decode()}";\n'


def main(output: str, *dygraphs: str) -> None:
    parts = {
        "style": read(HERE / "page.css"),
        "library": with_notice(*map(Path, dygraphs)) if dygraphs else "",
        "script": bundle("main.js", set()),
    }
    digests = {f"{name}_digest": digest(text) for name, text in parts.items()}
    head, tail = (
        string.Template(half).substitute(parts, **digests)
        for half in read(HERE / "page.html").split("$data")
    )
    source = c_string("gp_page_head", head) + c_string("gp_page_tail", tail)
    Path(output).write_text(source, encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
