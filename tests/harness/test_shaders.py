"""Rendering."""

import pytest
from wgslbench.kernel.render import Renderer


def render(folder, files, defines=None, **variables):
    (folder / "kernels" / "op").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / "kernels" / "op" / name).write_bytes(text.encode())
    return Renderer(folder / "kernels").shader("kernels/op/a.wgsl", variables, defines)


def test_lines_keep_their_origins_through_loops_includes_and_macros(tmp_path):
    files = {
        "a.wgsl": '# from "b.wgsl" import twice\n// note\n'
        "# for n in range(2)\nlet a{{ n }} = N;\n# endfor\n{{ twice(1) }}\n",
        "b.wgsl": "\n# macro twice(x)\nlet b = {{ x }};\n\nlet c = {{ x }};\n# endmacro\n",
    }
    shader = render(tmp_path, files, N=3, UNUSED=4)
    assert shader.code == "const N = 3u;\nlet a0 = N;\nlet a1 = N;\nlet b = 1;\nlet c = 1;\n"
    assert [origin.removeprefix("kernels/op/") for origin in shader.origins[1:]] == [
        "a.wgsl:4",
        "a.wgsl:4",
        "b.wgsl:3",
        "b.wgsl:5",
    ]
    assert shader.files == ("kernels/op/a.wgsl", "kernels/op/b.wgsl")


@pytest.mark.parametrize(
    "text",
    [
        "let a = 1; // é\nlet b = 2;\n",
        "/* one /* nested\n */ still */\nlet a = 1;\n\n\nlet b = 2; /* // */\n",
        "\ufefflet a = 1;\r\nlet b = 2;   \r\n",
        "// a set {# of things, {{ braces }} and {% more\nlet a = 1;\nlet b = 2;",
        "/*\n# a heading\n*/\nlet a = 1;\nlet b = 2;",
    ],
)
def test_comments_and_line_endings_leave_the_code_alone(tmp_path, text):
    assert render(tmp_path, {"a.wgsl": text}).code == "let a = 1;\nlet b = 2;\n"


def test_the_c_preprocessor_keeps_origins_through_includes_and_macros(tmp_path):
    files = {
        "a.wgsl": '#include "b.wgsl"\n#include "b.wgsl"\n/* two\nlines */\n'
        "#ifdef A\nlet a = 0;\n#else\nLET(c);\n#endif",
        "b.wgsl": "#pragma once\n#define LET(name) \\\n  let name = N\nlet b = 1;",
    }
    shader = render(tmp_path, files, {"N": 3})
    assert [line.split() for line in shader.code.splitlines()] == [["let", "b", "=", "1;"], ["let", "c", "=", "3;"]]
    assert shader.origins == ("kernels/op/b.wgsl:4", "kernels/op/a.wgsl:8")
    assert shader.files == ("kernels/op/a.wgsl", "kernels/op/b.wgsl")
