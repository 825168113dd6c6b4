"""Makes an installed xjitc known to Bazel."""

def _installed_xjitc_impl(ctx):
    program = ctx.os.environ.get("XJITC") or ctx.which("xjitc")
    if not program:
        fail("xjitc is not on the PATH; install it, or set XJITC to its path")
    ctx.symlink(program, "xjitc")
    ctx.file("BUILD", 'exports_files(["xjitc"])\n')

_installed_xjitc = repository_rule(_installed_xjitc_impl, environ = ["PATH", "XJITC"], local = True)

def xjitc_repositories():
    """Defines @xjitc//:xjitc, the compiler that the variable XJITC names, else that on the PATH."""
    _installed_xjitc(name = "xjitc")
