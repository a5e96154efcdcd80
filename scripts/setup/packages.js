// The Debian packages that each job needs. Beside each is the program or file that shows it to be
// there, so a tool that came from elsewhere (Docker's own packages, say) is left as it is.

const BUILD = {
  'gcc': 'gcc',
  'libc6-dev': '/usr/include/stdio.h',
  'linux-libc-dev': '/usr/include/linux/types.h',
  'musl-tools': 'musl-gcc',
  'make': 'make',
  'cmake': 'cmake',
  'ninja-build': 'ninja',
  'patch': 'patch',
  'perl': 'pod2man',
  'dpkg-dev': 'dpkg-source',
  'debian-archive-keyring': '/usr/share/keyrings/debian-archive-keyring.gpg',
}

const LINT = {
  'clang-format': 'clang-format',
  'clang-tidy': 'clang-tidy',
  'git': 'git',
}

const UNIT_TESTS = {
  'libcmocka-dev': '/usr/include/cmocka.h',
  'libuv1-dev': '/usr/include/uv.h',
}

const TESTS = {
  'busybox-static': '/usr/share/doc/busybox-static',
  'chromium-headless-shell': 'chromium-headless-shell',
  'clang': 'clang',
  'containerd': 'containerd',
  'curl': 'curl',
  'docker-registry': 'docker-registry',
  'docker.io': 'dockerd',
  'dropbear-bin': 'dropbear',
  'e2fsprogs': 'mkfs.ext4',
  'fish': 'fish',
  'fonts-noto-cjk': '/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc',
  'git': 'git',
  'iproute2': 'ip',
  'iptables': 'iptables',
  'jq': 'jq',
  'less': 'less',
  'libclang-rt-dev': '/usr/share/doc/libclang-rt-dev',
  'locales': '/usr/share/i18n/locales/zh_CN',
  'openssh-client': 'ssh',
  'openssh-server': 'sshd',
  'openssl': 'openssl',
  'procps': 'ps',
  'python3': '/usr/bin/python3',
  'python3-pip': '/usr/bin/pip3',
  'runc': 'runc',
  'socat': 'socat',
  'sudo': 'sudo',
  'tcsh': 'tcsh',
  'tmux': 'tmux',
  'tzdata': '/usr/share/zoneinfo/Asia/Shanghai',
  'vim': 'vim',
  'xfsprogs': 'mkfs.xfs',
  'zsh': 'zsh',
}

const BENCH = {
  ripgrep: '/usr/bin/rg',
}

const RELEASE = {
  llvm: 'llvm-readobj',
}

const PLATFORM_TESTS = {
  'cargo': '/usr/bin/cargo',
  'chromium': 'chromium',
  'debootstrap': 'debootstrap',
  'default-jdk-headless': '/usr/bin/javac',
  'ffmpeg': 'ffmpeg',
  'fontconfig': 'fc-list',
  'fonts-dejavu-core': '/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf',
  'maven': '/usr/bin/mvn',
  'podman': 'podman',
  'python3-venv': '/usr/share/doc/python3-venv',
  'qemu-user-static': 'qemu-aarch64-static',
}

module.exports = { BENCH, BUILD, LINT, PLATFORM_TESTS, RELEASE, TESTS, UNIT_TESTS }
