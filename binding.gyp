# The one list of C sources. It names folders, so adding a file needs no edit here. Below any of
# them, a folder such as os/posix or os/win32 is used only on the systems that it names.
# scripts/build/ reads this file as JSON with whole-line comments; see docs/building.md.
{
  "variables": {
    "addon_folders": [
      "src/core", "src/wire", "src/link", "src/target", "src/net", "src/egress", "src/backends",
      "src/binding"
    ],
    "addon_excluded": [],
    "runner_folders": ["src/core", "src/wire", "src/workspace", "src/runner"],
    # The runner has no libuv.
    "runner_excluded": ["src/core/async"],
    "loader_folders": ["src/loader"],
    "loader_excluded": []
  },
  "targets": [
    {
      "target_name": "addon",
      "sources": ["<!@(node scripts/build/gyp.js sources)"],
      # Prepended, because Node's own headers hold another openssl/.
      "include_dirs+": ["<!@(node scripts/build/gyp.js includes)"],
      "cflags": ["<!@(node scripts/build/gyp.js cflags)"],
      "libraries": ["<!@(node scripts/build/gyp.js libraries)"]
    }
  ]
}
