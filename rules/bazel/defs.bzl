"""Bazel's rules for xjitc: xjitc_library and xjitc_golden_test."""

load("@rules_cc//cc:defs.bzl", "cc_library")

XjitcProgramInfo = provider(
    "What a library was compiled from.",
    fields = {"words": "Files and flags, in the order of a command line."},
)

_XJITC = attr.label(default = "@xjitc//:xjitc", allow_single_file = True, cfg = "exec")

def _flagged(flag, files):
    return [word for file in files for word in (flag, file)]

def _files(words):
    return [word for word in words if type(word) == "File"]

def _compile_impl(ctx):
    words = (ctx.files.hlo + _flagged("--config", ctx.files.config) +
             _flagged("--bind", ctx.files.bind) + ctx.attr.options)
    arguments = ctx.actions.args().add("compile").add_all(words)
    arguments.add_all(["--name", ctx.attr.program_name, "--emit", "static", "--no-cache"])
    arguments.add("-o", ctx.outputs.outs[0].dirname)
    ctx.actions.run(
        executable = ctx.file._xjitc,
        arguments = [arguments],
        inputs = _files(words),
        outputs = ctx.outputs.outs,
        use_default_shell_env = True,  # GPU code needs ptxas from the PATH.
        mnemonic = "XjitcCompile",
        progress_message = "Compiling HLO for %s" % ctx.attr.program_name,
    )
    return [XjitcProgramInfo(words = words)]

_compile = rule(
    _compile_impl,
    attrs = {
        "hlo": attr.label_list(allow_files = True, allow_empty = False),
        "config": attr.label(allow_single_file = True),
        "bind": attr.label(allow_single_file = True),
        "options": attr.string_list(),
        "program_name": attr.string(),
        "outs": attr.output_list(),
        "_xjitc": _XJITC,
    },
)

def xjitc_library(name, hlo, config = None, bind = None, options = [], linkopts = [], **kwargs):
    """A cc_library with the header NAME.h.

    Args:
      name: The target's name and the program's, so a C identifier.
      hlo: The input files.
      config: The config file.
      bind: A file of arrays that replace arguments.
      options: Further flags for `xjitc compile`.
      linkopts: Any link flags that the manifest lists besides those of the C library.
      **kwargs: For the cc_library.
    """
    folder = name + ".xjitc"
    archive = "%s/lib%s.a" % (folder, name)
    headers = ["%s/%s.h" % (folder, name), folder + "/xjitc.h"]
    _compile(
        name = name + ".program",
        hlo = hlo,
        config = config,
        bind = bind,
        options = options,
        program_name = name,
        outs = [archive, "%s/%s.json" % (folder, name)] + headers,
        visibility = kwargs.get("visibility"),
    )
    cc_library(
        name = name,
        srcs = [archive],
        hdrs = headers,
        includes = [folder],
        linkopts = linkopts + ["-lm", "-lpthread", "-ldl"],
        **kwargs
    )

def _quoted(word):
    text = word.short_path if type(word) == "File" else word
    return "'%s'" % text.replace("'", "'\\''")

def _golden_test_impl(ctx):
    words = ([ctx.file._xjitc, "run"] + ctx.attr.program[XjitcProgramInfo].words +
             _flagged("--inputs", ctx.files.inputs) + ["--expect", ctx.file.expect, "--no-cache"] +
             ctx.attr.options)
    command = " ".join([_quoted(word) for word in words])
    ctx.actions.write(
        ctx.outputs.executable,
        '#!/bin/sh\nexec %s --junit "${XML_OUTPUT_FILE:-/dev/null}"\n' % command,
    )
    return [DefaultInfo(runfiles = ctx.runfiles(_files(words)))]

_golden_test = rule(
    _golden_test_impl,
    attrs = {
        "program": attr.label(providers = [XjitcProgramInfo]),
        "inputs": attr.label_list(allow_files = True),
        "expect": attr.label(allow_single_file = True, mandatory = True),
        "options": attr.string_list(),
        "_xjitc": _XJITC,
    },
    test = True,
)

def xjitc_golden_test(name, library, expect, inputs = [], **kwargs):
    """A test that runs an xjitc_library's program and compares its results with a file's.

    Args:
      name: The test's name.
      library: The xjitc_library, as a label with a colon.
      expect: The golden results.
      inputs: The arguments: one file of all, or a file for each.
      **kwargs: `options`, further flags for `xjitc run`, and any attribute of a test.
    """
    _golden_test(name = name, program = library + ".program", expect = expect, inputs = inputs, **kwargs)
