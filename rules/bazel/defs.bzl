"""Bazel's rules for xjitc: xjitc_library and xjitc_golden_test."""

load("@rules_cc//cc:defs.bzl", "cc_library")

XjitcProgramInfo = provider(
    "What a library was compiled from.",
    fields = {
        "words": "Files, flags and (prefix, file) pairs, in the order of a command line.",
        "files": "All that it reads.",
    },
)

_XJITC = attr.label(default = "@xjitc//:xjitc", allow_single_file = True, cfg = "exec")

def _flagged(flag, files):
    return [word for file in files for word in (flag, file)]

def _text(word, path = "path"):
    prefix, last = word if type(word) == "tuple" else ("", word)
    return prefix + (getattr(last, path) if type(last) == "File" else last)

def _compile_impl(ctx):
    entries = zip([name + "=" for name in ctx.attr.entry_names], ctx.files.entries)
    words = (ctx.files.hlo + _flagged("--entry", entries) + _flagged("--config", ctx.files.config) +
             _flagged("--bind", ctx.files.bind) + _flagged("--weights", ctx.files.weights[:1]) +
             ctx.attr.options)
    files = ctx.files.hlo + ctx.files.entries + ctx.files.config + ctx.files.bind + ctx.files.weights
    arguments = ctx.actions.args().add("compile").add_all([_text(word) for word in words])
    arguments.add_all(["--name", ctx.attr.program_name, "--emit", "static", "--no-cache"])
    arguments.add("-o", ctx.outputs.outs[0].dirname)
    ctx.actions.run(
        executable = ctx.file._xjitc,
        arguments = [arguments],
        inputs = files,
        outputs = ctx.outputs.outs,
        use_default_shell_env = True,  # GPU code needs ptxas from the PATH.
        mnemonic = "XjitcCompile",
        progress_message = "Compiling HLO for %s" % ctx.attr.program_name,
    )
    return [XjitcProgramInfo(words = words, files = files)]

_compile = rule(
    _compile_impl,
    attrs = {
        "hlo": attr.label_list(allow_files = True),
        "entries": attr.label_list(allow_files = True),
        "entry_names": attr.string_list(),
        "weights": attr.label_list(allow_files = True),
        "config": attr.label(allow_single_file = True),
        "bind": attr.label(allow_single_file = True),
        "options": attr.string_list(),
        "program_name": attr.string(),
        "outs": attr.output_list(),
        "_xjitc": _XJITC,
    },
)

def xjitc_library(
        name,
        hlo = [],
        config = None,
        bind = None,
        options = [],
        linkopts = [],
        entries = {},
        weights = [],
        dims = {},
        **kwargs):
    """A cc_library with the header NAME.h.

    Args:
      name: The target's name and the program's, so a C identifier.
      hlo: The input files.
      config: The config file.
      bind: A file of arrays that replace arguments.
      options: Further flags for `xjitc compile`.
      linkopts: Any link flags that the manifest lists besides those of the C library.
      entries: In place of `hlo`, the file of each entry by its name.
      weights: A file of weights, or an index and then its shards. NAME.xjitc/NAME.weights is
        then among the library's data.
      dims: A size or a range, as in "1..64", for each symbolic size.
      **kwargs: For the cc_library.
    """
    folder = name + ".xjitc"
    archive = "%s/lib%s.a" % (folder, name)
    headers = ["%s/%s.h" % (folder, name), folder + "/xjitc.h"]
    data = ["%s/%s.weights" % (folder, name)] if weights else []
    _compile(
        name = name + ".program",
        hlo = hlo,
        config = config,
        bind = bind,
        entries = entries.values(),
        entry_names = entries.keys(),
        weights = weights,
        options = ["--dim=%s=%s" % dim for dim in dims.items()] + options,
        program_name = name,
        outs = [archive, "%s/%s.json" % (folder, name)] + headers + data,
        visibility = kwargs.get("visibility"),
    )
    cc_library(
        name = name,
        srcs = [archive],
        hdrs = headers,
        includes = [folder],
        data = data + kwargs.pop("data", []),
        linkopts = linkopts + ["-lm", "-lpthread", "-ldl"],
        **kwargs
    )

def _quoted(word):
    return "'%s'" % _text(word, "short_path").replace("'", "'\\''")

def _golden_test_impl(ctx):
    program = ctx.attr.program[XjitcProgramInfo]
    files = [ctx.file._xjitc, ctx.file.expect] + program.files + ctx.files.inputs
    words = ([ctx.file._xjitc, "run"] + program.words +
             _flagged("--inputs", ctx.files.inputs) + ["--expect", ctx.file.expect, "--no-cache"] +
             ctx.attr.options)
    command = " ".join([_quoted(word) for word in words])
    ctx.actions.write(
        ctx.outputs.executable,
        '#!/bin/sh\nexec %s --junit "${XML_OUTPUT_FILE:-/dev/null}"\n' % command,
    )
    return [DefaultInfo(runfiles = ctx.runfiles(files))]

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

def xjitc_golden_test(name, library, expect, inputs = [], call = None, options = [], **kwargs):
    """A test that runs an xjitc_library's program and compares its results with a file's.

    Args:
      name: The test's name.
      library: The xjitc_library, as a label with a colon.
      expect: The golden results.
      inputs: The arguments: one file of all, or a file for each.
      call: The entry to run, if the library has several.
      options: Further flags for `xjitc run`.
      **kwargs: Any attribute of a test.
    """
    _golden_test(
        name = name,
        program = library + ".program",
        expect = expect,
        inputs = inputs,
        options = (["--call", call] if call else []) + options,
        **kwargs
    )
