pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
find_package(Threads REQUIRED)

# Each layer uses those before it, and main.c and serve.c put them together.
hmcd_layer(daemon FLAT EXCLUDE main.c serve.c serve.h USES core proto LINKS Threads::Threads m)
hmcd_layer(daemon/run USES daemon LINKS Threads::Threads m)
hmcd_layer(daemon/check USES daemon/run LINKS m)
hmcd_layer(daemon/jobs USES daemon/run LINKS m)
hmcd_layer(daemon/queue USES daemon/jobs LINKS PkgConfig::SQLITE Threads::Threads)
hmcd_layer(daemon/socket USES daemon/queue LINKS PkgConfig::UV m)

add_executable(hmcd main.c serve.c)
target_link_libraries(hmcd PRIVATE hmcd_daemon_check hmcd_daemon_socket)
# Records name the build by this hash.
target_link_options(hmcd PRIVATE LINKER:--build-id)
