/* What this runner was built for, as Node spells it. */
#pragma once

#if defined(_WIN32)
#define PLATFORM_OS "win32"
#elif defined(__APPLE__)
#define PLATFORM_OS "darwin"
#else
#define PLATFORM_OS "linux"
#endif

#if defined(__x86_64__)
#define PLATFORM_ARCH "x64"
#elif defined(__aarch64__)
#define PLATFORM_ARCH "arm64"
#elif defined(__arm__)
#define PLATFORM_ARCH "arm"
#elif defined(__i386__) /* not shipped: it stands in for 32-bit ARM in a test */
#define PLATFORM_ARCH "ia32"
#else
#error "unsupported processor"
#endif
